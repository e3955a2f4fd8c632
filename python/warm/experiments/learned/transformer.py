"""The one transformer that every study uses."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def forward(self, tokens: Tensor, is_causal: bool, bias: Tensor | None) -> Tensor:
        parts = self.project(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heard = functional.scaled_dot_product_attention(*parts, bias, is_causal=is_causal)
        tokens = tokens + self.mix(heard.transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)


class Transformer(nn.Module):
    """Pre-norm blocks over embedded tokens, of shape (batch, length, width)."""

    def __init__(self, layers: int, width: int, heads: int, hidden: int, is_causal: bool) -> None:
        super().__init__()
        self.is_causal = is_causal
        self.blocks = nn.ModuleList(_Block(width, heads, hidden) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, biases: Sequence[Tensor] | None = None) -> Tensor:
        """`biases` has a term for each layer's attention logits."""
        for layer, block in enumerate(self.blocks):
            tokens = block(tokens, self.is_causal, None if biases is None else biases[layer])
        return self.norm(tokens)


def embedding(count: int, width: int, deviation: float = 0.02) -> nn.Embedding:
    table = nn.Embedding(count, width)
    nn.init.normal_(table.weight, std=deviation)
    return table
