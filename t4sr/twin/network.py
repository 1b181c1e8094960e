"""`CompactTransformer` again, with the same names for its weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from t4sr.expression.operators import VOCABULARY
from t4sr.network.checkpoint import Weights
from t4sr.network.decoding import CONSTANT_SIZES, MAX_TOKENS, sinusoid_table
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROW_FEATURES


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class _Attention(nn.Module):
    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.W_Q, self.W_K, self.W_V, self.W_O = (nn.Linear(d_model, d_model) for _ in range(4))

    def forward(self, x: Tensor, source: Tensor, causal: bool = False) -> Tensor:
        parts = (
            a.unflatten(-1, (self.heads, -1)).transpose(1, 2) for a in (self.W_Q(x), self.W_K(source), self.W_V(source))
        )
        return self.W_O(nn.functional.scaled_dot_product_attention(*parts, is_causal=causal).transpose(1, 2).flatten(2))


class _Layer(nn.Module):
    def __init__(self, d_model: int, heads: int, decodes: bool) -> None:
        super().__init__()
        self.self_norm, self.self_attention = nn.LayerNorm(d_model), _Attention(d_model, heads)
        self.mlp_norm, self.mlp = nn.LayerNorm(d_model), _mlp(d_model, 4 * d_model, d_model)
        if decodes:
            self.cross_norm, self.cross_attention = nn.LayerNorm(d_model), _Attention(d_model, heads)

    def forward(self, x: Tensor, encoded: Tensor | None = None) -> Tensor:
        normed = self.self_norm(x)
        x = x + self.self_attention(normed, normed, causal=encoded is not None)
        if encoded is not None:
            x = x + self.cross_attention(self.cross_norm(x), encoded)
        return x + self.mlp(self.mlp_norm(x))


class Twin(nn.Module):
    def __init__(self, d_model: int, heads: int, num_layers_enc: int, num_layers_dec: int) -> None:
        super().__init__()
        self.d_model = d_model
        self.row_mlp = _mlp(ROW_FEATURES, 4 * d_model, d_model)
        self.column_mlp = _mlp(COLUMN_FEATURES, 2 * d_model, d_model)
        self.column_identity = nn.Parameter(0.3 * torch.randn(COLUMNS, d_model))
        self.encoder = nn.Sequential(*(_Layer(d_model, heads, False) for _ in range(num_layers_enc)))
        self.decoder = nn.ModuleList(_Layer(d_model, heads, True) for _ in range(num_layers_dec))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(d_model), nn.LayerNorm(d_model)
        self.embedding = nn.Embedding(len(VOCABULARY), d_model)
        nn.init.normal_(self.embedding.weight, std=d_model**-0.5)
        self.register_buffer("positions", torch.from_numpy(sinusoid_table(MAX_TOKENS, d_model)), persistent=False)
        self.token_head = nn.Linear(d_model, len(VOCABULARY))
        self.constant_head = nn.Linear(d_model, len(CONSTANT_SIZES))

    def forward(self, row_tokens: Tensor, column_tokens: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of words and of sizes."""
        x = torch.cat([self.column_mlp(column_tokens) + self.column_identity, self.row_mlp(row_tokens)], 1)
        encoded = self.encoder_norm(self.encoder(x))
        x = self.embedding(previous) * self.d_model**0.5 + self.positions[: previous.shape[1]]
        for layer in self.decoder:
            x = layer(x, encoded)
        x = self.decoder_norm(x)
        return self.token_head(x), self.constant_head(x)

    def _turned(self, weights: dict[str, Any]) -> dict[str, Any]:
        """Checkpoints hold a dense layer as [input, output], and PyTorch the other way round."""
        dense = {f"{name}.weight" for name, layer in self.named_modules() if isinstance(layer, nn.Linear)}
        return {name: np.ascontiguousarray(value.T if name in dense else value) for name, value in weights.items()}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in self._turned(weights).items()})

    def weights(self) -> Weights:
        return self._turned({name: value.half().cpu().numpy() for name, value in self.state_dict().items()})
