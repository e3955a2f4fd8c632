"""The published phase memory: a byte at each site of a torus, probed along paths to a port."""

import math
from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from warm.experiments.learned.episodes import KEYS
from warm.experiments.learned.memories import OnlineMemory, head, straight_through

_SIDE, _STEPS, _TEMPERATURE = 8, 12, 0.5
SOURCES = _SIDE**2 - 1
"""Every site but the port, which is site 0."""


def path(source: int) -> list[int]:
    """The 13 sites that a probe visits, from `source` to the port."""
    place, visits = list(divmod(source, _SIDE)), [source]
    for axis in (0, 1):
        while place[axis]:
            place[axis] = (place[axis] + (1 if place[axis] > _SIDE // 2 else -1)) % _SIDE
            visits.append(_SIDE * place[0] + place[1])
    trips, stays = divmod(_STEPS + 1 - len(visits), 2)
    return visits + [1, 0] * trips + [0] * stays


def _choice(logits: Tensor) -> Tensor:
    hard = functional.one_hot(logits.argmax(-1), SOURCES)
    return straight_through(hard, (logits / _TEMPERATURE).softmax(-1))


def _phasors(turns: Tensor) -> Tensor:
    return torch.stack([(math.tau * turns).cos(), (math.tau * turns).sin()], -1)


class PhaseMemory(OnlineMemory):
    LOW = 0
    HEADS: ClassVar[Mapping[str, float]] = {
        "ratio": 0.42,
        "paired": 0.20,
        "direct": 0.20,
        "order": 0.07,
        "single": 0.06,
        "blind": 0.05,
    }

    def __init__(self) -> None:
        super().__init__()
        self.writer = nn.Parameter(0.05 * torch.randn(KEYS, SOURCES))
        self.corrections = nn.Parameter(torch.zeros(KEYS, SOURCES))
        self.orders = nn.Parameter(torch.zeros(KEYS, 2))
        self.values = nn.Parameter(torch.tensor([-1.1, 1.1]))
        self.heads = nn.ModuleDict({name: head(4, 48) for name in self.HEADS})
        visits = functional.one_hot(torch.tensor([path(site + 1) for site in range(SOURCES)]))
        # For each of the two waves, how often the probe from each source passes each site.
        self.register_buffer("passes", torch.stack([visits[:, :-1], visits[:, 1:]]).sum(2).float())
        self.register_buffer("first_sites", self.writer.argmax(1))

    def freeze_router(self) -> "PhaseMemory":
        self.writer.requires_grad = self.corrections.requires_grad = False
        return self

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        site = functional.pad(_choice(self.writer[key]), (1, 0))
        return state * (1 - site) + site * self.values.sigmoid()[bit, None]

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        return self.heads[head](self.features(state, query, head))

    def features(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        """The four numbers that a head is given."""
        source = _choice(self.writer[query] + self.corrections[query])[..., None]
        zero = state.new_zeros(len(state), 1)
        if head == "direct":
            return torch.cat([(source * _phasors(state[:, 1:])).sum(1), zero + 1, zero], 1)
        waves = _phasors(state @ self.passes.mT)
        if head == "blind":
            return torch.cat([*waves.mean(2)], 1)
        there, back = (source * waves).sum(2)
        if head == "paired":
            return torch.cat([there, back], 1)
        if head == "order":
            return back.lerp(there, self.orders[query].softmax(1)[:, :1]).repeat(1, 2)
        lengths = [wave.norm(dim=1, keepdim=True) for wave in (there, back)]
        if head == "single":
            return torch.cat([there, lengths[0], zero], 1)
        (a, b), (c, d) = there.T, back.T
        return torch.cat([torch.stack([a * c + b * d, b * c - a * d], 1), *lengths], 1)

    def diagnostics(self, state: Tensor, query: Tensor) -> dict[str, float]:
        sites, routes = self.writer.argmax(1), (self.writer / _TEMPERATURE).softmax(1)
        ratio, direct = (self.features(state, query, name)[:, :2] for name in ("ratio", "direct"))
        agreeing = (self.writer + self.corrections).argmax(1) == sites
        return {
            "route_entropy_nats": -(routes * routes.log()).sum(1).mean().item(),
            "distinct_sites": len(sites.unique()),
            "changed_sites": (sites != self.first_sites).sum().item(),
            "read_write_agreement": agreeing.float().mean().item(),
            "mean_ab_probability": self.orders.softmax(1)[:, 0].mean().item(),
            "ratio_direct_residual": (ratio - direct).abs().max().item(),
        }
