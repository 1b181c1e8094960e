"""The bundled network: pre-norm layers over row and column tokens, with a second head for the sizes of constants."""

from t4sr.expression.operators import VOCABULARY
from t4sr.network.attention import KeysValues, causal_bias, sinusoids
from t4sr.network.backend import Tensor, nn, paddle
from t4sr.network.decoding import CONSTANT_SIZES, MAX_TOKENS
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROW_FEATURES
from t4sr.network.quick_layers import Attention, LayerNorm, Linear


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Layer:
    return nn.Sequential(Linear(inputs, hidden), nn.GELU(), Linear(hidden, outputs))


class EncoderLayer(nn.Layer):
    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__()
        self.self_norm, self.self_attention = LayerNorm(d_model), Attention(d_model, heads)
        self.mlp_norm, self.mlp = LayerNorm(d_model), _mlp(d_model, 4 * d_model, d_model)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.self_norm(x)
        x = x + self.self_attention(normed, normed)
        return x + self.mlp(self.mlp_norm(x))


class DecoderLayer(EncoderLayer):
    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__(d_model, heads)
        self.cross_norm, self.cross_attention = LayerNorm(d_model), Attention(d_model, heads)

    def whole(self, x: Tensor, encoded: Tensor, bias: Tensor) -> Tensor:
        normed = self.self_norm(x)
        x = x + self.self_attention(normed, normed, bias)
        x = x + self.cross_attention(self.cross_norm(x), encoded)
        return x + self.mlp(self.mlp_norm(x))

    def step(self, x: Tensor, memory: KeysValues, cache: KeysValues) -> tuple[Tensor, KeysValues]:
        recalled, keys, values = self.self_attention.look_back(self.self_norm(x), cache[0], cache[1])
        x = x + recalled
        x = x + self.cross_attention.look_up(self.cross_norm(x), memory[0], memory[1])
        return x + self.mlp(self.mlp_norm(x)), [keys, values]


class CompactTransformer(nn.Layer):
    input_keys, output_keys = ("row_tokens", "column_tokens", "previous"), ("output",)

    def __init__(self, d_model: int, heads: int, num_layers_enc: int, num_layers_dec: int) -> None:
        super().__init__()
        self.d_model = d_model
        self.row_mlp = _mlp(ROW_FEATURES, 4 * d_model, d_model)
        self.column_mlp = _mlp(COLUMN_FEATURES, 2 * d_model, d_model)
        self.column_identity = self.create_parameter([COLUMNS, d_model])
        self.encoder = nn.Sequential(*(EncoderLayer(d_model, heads) for _ in range(num_layers_enc)))
        self.encoder_norm = LayerNorm(d_model)
        self.embedding = nn.Embedding(len(VOCABULARY), d_model, weight_attr=nn.initializer.Normal(std=d_model**-0.5))
        self.register_buffer("positions", sinusoids(MAX_TOKENS, d_model), persistable=False)
        self.decoder = nn.LayerList([DecoderLayer(d_model, heads) for _ in range(num_layers_dec)])
        self.decoder_norm = LayerNorm(d_model)
        self.token_head = Linear(d_model, len(VOCABULARY))
        self.constant_head = Linear(d_model, len(CONSTANT_SIZES))

    def _encoded(self, row_tokens: Tensor, column_tokens: Tensor) -> Tensor:
        x = paddle.concat([self.column_mlp(column_tokens) + self.column_identity, self.row_mlp(row_tokens)], 1)
        return self.encoder_norm(self.encoder(x))

    def _logits(self, x: Tensor) -> Tensor:
        x = self.decoder_norm(x)
        return paddle.concat([self.token_head(x), self.constant_head(x)], -1)

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Logits [batch, position, word + size], given the right tokens before each position."""
        encoded, length = self._encoded(inputs["row_tokens"], inputs["column_tokens"]), inputs["previous"].shape[1]
        x, bias = self.embedding(inputs["previous"]) * self.d_model**0.5 + self.positions[:length], causal_bias(length)
        for layer in self.decoder:
            x = layer.whole(x, encoded, bias)
        return {"output": self._logits(x)}

    def encode(self, row_tokens: Tensor, column_tokens: Tensor) -> KeysValues:
        encoded, memory = self._encoded(row_tokens, column_tokens), []
        for layer in self.decoder:
            memory.extend(layer.cross_attention.keys_values(encoded))
        return memory

    def step(self, tokens: Tensor, position: Tensor, memory: KeysValues, cache: KeysValues) -> list[Tensor]:
        """Logits [batch, word + size] of the next token and of its value, should it be a constant; then the cache."""
        x, grown = self.embedding(tokens) * self.d_model**0.5 + paddle.gather(self.positions, position), []
        for i, layer in enumerate(self.decoder):
            x, keys_values = layer.step(x, memory[2 * i : 2 * i + 2], cache[2 * i : 2 * i + 2])
            grown.extend(keys_values)
        return [self._logits(x), *grown]
