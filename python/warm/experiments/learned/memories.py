"""Online memories whose state is a few bytes, and the rivals of the phase memory."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from warm.experiments.learned.episodes import KEYS
from warm.experiments.learned.transformer import Transformer, embedding

STATE_BYTES = 64


def straight_through(value: Tensor, gradient_of: Tensor) -> Tensor:
    """Exactly `value`, but differentiated as the other."""
    return value + (gradient_of - gradient_of.detach())


def head(inputs: int, hidden: int, activation: type[nn.Module] = nn.Tanh) -> nn.Module:
    layers = nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, 1), nn.Flatten(0)
    return nn.Sequential(*layers)


class OnlineMemory(nn.Module):
    """A batch of states, each of `SIZE` numbers that take 256 levels from `LOW` to `HIGH`."""

    SIZE, LOW, HIGH = STATE_BYTES, -1, 1
    HEADS: ClassVar[Mapping[str, float]] = {"": 1}
    """Each way to read, with its weight in the loss."""

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        raise NotImplementedError

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        """The logit of a 1. Zero is no opinion."""
        raise NotImplementedError

    def remember(self, keys: Tensor, bits: Tensor) -> Tensor:
        state = torch.zeros(len(keys), self.SIZE, device=keys.device)
        for key, bit in zip(keys.T, bits.T, strict=True):
            written = self.write(state, key, bit)
            state = straight_through(self.from_bytes(self.to_bytes(written)), written)
        return state

    def to_bytes(self, state: Tensor) -> Tensor:
        levels = (state.detach() - self.LOW) * (255 / (self.HIGH - self.LOW))
        return levels.round().clamp(0, 255).to(torch.uint8)

    def from_bytes(self, stored: Tensor) -> Tensor:
        return stored * ((self.HIGH - self.LOW) / 255) + self.LOW

    def loss(self, keys: Tensor, bits: Tensor, query: Tensor, target: Tensor) -> Tensor:
        state, entropy = self.remember(keys, bits), functional.binary_cross_entropy_with_logits
        reads = ((self.read(state, query, name), weight) for name, weight in self.HEADS.items())
        return sum(weight * entropy(logits, target.float()) for logits, weight in reads)


class Gru(OnlineMemory):
    def __init__(self) -> None:
        super().__init__()
        self.keys, self.queries = nn.Embedding(KEYS, 24), nn.Embedding(KEYS, 24)
        self.cell, self.head = nn.GRUCell(25, self.SIZE), head(self.SIZE + 24, 64, nn.ReLU)

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        return self.cell(torch.cat([self.keys(key), 2.0 * bit[:, None] - 1], 1), state)

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        return self.head(torch.cat([state, self.queries(query)], 1))


class FastWeights(OnlineMemory):
    def __init__(self) -> None:
        super().__init__()
        self.keys, self.queries = nn.Embedding(KEYS, 8), nn.Embedding(KEYS, 8)
        self.values, self.gate = nn.Embedding(2, 8), nn.Parameter(torch.tensor(-2.0))
        self.head = head(8, 40)

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        outer = self.keys(key).tanh()[:, :, None] * self.values(bit).tanh()[:, None]
        return state.lerp(outer.flatten(1), self.gate.sigmoid())

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        return self.head((self.queries(query).tanh()[:, :, None] * state.view(-1, 8, 8)).sum(1))


class _Window(OnlineMemory):
    """The last 32 records, oldest first: a byte for the key plus one, and a byte for the bit."""

    LOW, HIGH = 0, 255

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        return torch.cat([state[:, 2:], key[:, None] + 1, bit[:, None]], 1)

    def records(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The keys and the bits, without the places that are still empty."""
        held = state[:, state[0].view(-1, 2)[:, 0].bool().repeat_interleave(2)].long()
        return held[:, ::2] - 1, held[:, 1::2]


class WindowAttention(_Window):
    def __init__(self) -> None:
        super().__init__()
        self.keys, self.head = nn.Embedding(KEYS, 24), head(2, 16)
        self.sharpness, self.recency = (nn.Parameter(torch.tensor(start)) for start in (1.0, 0.0))

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        (keys, bits), table = self.records(state), functional.normalize(self.keys.weight)
        cosines = (table[query] @ table.T).gather(1, keys)
        places = torch.linspace(0, 1, keys.shape[1], device=keys.device)
        weights = (cosines * self.sharpness.exp().clamp(max=100) + self.recency * places).softmax(1)
        return self.head(torch.stack([(weights * bits).sum(1), weights.amax(1)], 1))


class ExactWindow(_Window):
    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        keys, bits = self.records(state)
        are_asked = keys == query[:, None]
        latest = are_asked.cumsum(1).argmax(1, keepdim=True)
        return (are_asked * (2.0 * bits - 1)).gather(1, latest)[:, 0]


class BitTable(OnlineMemory):
    SIZE, LOW, HIGH = KEYS // 8, 0, 255

    def write(self, state: Tensor, key: Tensor, bit: Tensor) -> Tensor:
        change = (bit - self._bit(state, key)) * 2 ** (key % 8)
        return state.scatter_add(1, key[:, None] // 8, change[:, None].float())

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        return 2.0 * self._bit(state, query) - 1

    def _bit(self, state: Tensor, key: Tensor) -> Tensor:
        return state.gather(1, key[:, None] // 8)[:, 0].long() >> key % 8 & 1


class HistoryTransformer(OnlineMemory):
    """Keeps every record in a byte, so it has no budget, and reads them all for each query."""

    def __init__(self) -> None:
        super().__init__()
        # The query is a last record, with a bit of 2. There are no positions, so that episodes
        # may be longer than in training.
        self.keys, self.bits = embedding(KEYS, 32, 1), embedding(3, 32, 0.3)
        self.body, self.head = Transformer(2, 32, 2, 64, is_causal=True), head(32, 16)

    def remember(self, keys: Tensor, bits: Tensor) -> Tensor:
        return (2 * keys + bits).to(torch.uint8)

    def read(self, state: Tensor, query: Tensor, head: str) -> Tensor:
        keys = torch.cat([state.long() // 2, query[:, None]], 1)
        bits = functional.pad(state.long() % 2, (0, 1), value=2)
        return self.head(self.body(self.keys(keys) + self.bits(bits))[:, -1])
