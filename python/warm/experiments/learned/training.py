"""What the torch studies share: a device, a seeded start, a step, a clock and checkpoints."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from warm.experiments.declaration import timed


def choose_device(name: str) -> str:
    """`auto` is a GPU if there is one."""
    if name == "auto":
        has = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        return next((name for name in has if has[name]), "cpu")
    try:
        torch.zeros(1, device=name).item()
    except Exception as error:
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise ValueError(f"torch cannot use the device {name!r:.40}: {reason:.200}") from None
    return name


@contextmanager
def seeded(seed: int, device: str) -> Iterator[str]:
    """Seeds torch and holds it to one thread, and gives the device."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # Weights are drawn on the CPU and then moved, so a seed starts alike on every device.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield choose_device(device)
    finally:
        torch.set_num_threads(threads)


def trainable(model: nn.Module) -> list[Tensor]:
    return [weights for weights in model.parameters() if weights.requires_grad]


def parameter_count(model: nn.Module) -> int:
    return sum(weights.numel() for weights in trainable(model))


def weight_bytes(model: nn.Module) -> int:
    return sum(weights.nbytes for weights in model.parameters())


class Trainer:
    """AdamW, with the gradient's norm clipped."""

    def __init__(self, model: nn.Module, rate: float, decay: float, clip: float = 1) -> None:
        self._weights, self._rate, self._clip = trainable(model), rate, clip
        self._optimiser = torch.optim.AdamW(self._weights, rate, weight_decay=decay, foreach=True)

    def step(self, loss: Tensor, pace: float = 1) -> None:
        """`pace` is the share of the full rate."""
        self._optimiser.param_groups[0]["lr"] = self._rate * pace
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, self._clip)
        self._optimiser.step()


def timed_on_cpu(job: Callable[[], Tensor], queries: int) -> tuple[Tensor, float]:
    """Like `timed`. A GPU has not finished until its result is fetched."""
    with torch.no_grad():
        return timed(lambda: job().cpu(), queries)


def train_or_restore(model: nn.Module, train: Callable[[], None], path: Path | None) -> None:
    """With a `path`, the weights are taken from there, or else trained and left there."""
    if path is not None and path.exists():
        try:
            model.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
        except Exception as error:
            raise ValueError(
                f"{path} is not this model's checkpoint; delete it to train anew"
            ) from error
        return
    train()
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.draft")
        torch.save(model.state_dict(), draft)
        draft.replace(path)
