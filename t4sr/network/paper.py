"""The model of Lalande et al. (2023), with the parameter names of PaddleScience's checkpoints."""

from collections.abc import Callable, Sequence

import numpy as np

from t4sr.expression.operators import PAD, SOS
from t4sr.network.attention import Attention, KeysValues, causal_bias, empty_cache, sinusoids
from t4sr.network.backend import Tensor, nn, paddle
from t4sr.network.encoders import ACTIVATIONS, ENCODER_LAYERS, MLP, Encoder, LayerShape


class DecoderLayer(nn.Layer):
    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.multihead_attention_1, self.multihead_attention_2 = (Attention(*shape[:2]) for _ in range(2))
        self.norm_1, self.norm_2, self.norm_3 = (nn.LayerNorm(shape.d_model) for _ in range(3))
        self.mlp = MLP([shape.d_model, 2 * shape.d_model, shape.d_model], shape)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor, encoded: Tensor, bias: Tensor) -> Tensor:
        x = self.norm_1(x + self.dropout(self.multihead_attention_1(x, x, bias)))
        x = self.norm_2(x + self.dropout(self.multihead_attention_2(x, encoded)))
        return self.norm_3(x + self.mlp(x))

    def step(self, x: Tensor, memory: KeysValues, cache: KeysValues) -> tuple[Tensor, KeysValues]:
        recalled, keys, values = self.multihead_attention_1.look_back(x, cache[0], cache[1])
        x = self.norm_1(x + recalled)
        x = self.norm_2(x + self.multihead_attention_2.look_up(x, memory[0], memory[1]))
        return self.norm_3(x + self.mlp(x)), [keys, values]


class Decoder(nn.Layer):
    def __init__(self, layers: int, vocab_size: int, seq_length: int, shape: LayerShape) -> None:
        super().__init__()
        self.token_embeddings = nn.LayerDict({"embed": nn.Embedding(vocab_size, shape.d_model)})
        self.register_buffer("positions", sinusoids(seq_length, shape.d_model), persistable=False)
        self.layers = nn.LayerList([DecoderLayer(shape) for _ in range(layers)])
        self.dropout, self.gain = nn.Dropout(shape.dropout), shape.d_model**0.5

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.dropout(
            self.token_embeddings["embed"](tokens) * self.gain + paddle.gather(self.positions, positions)
        )


class Transformer(nn.Layer):
    """Takes `{"input": [batch, row, column, 1], "target_seq": [batch, length]}` to the logits of each next token.

    `encoder` is "mix", "att" or "mlp". The other arguments are those of `ppsci.arch.Transformer`.
    """

    def __init__(
        self,
        input_keys: Sequence[str],
        output_keys: Sequence[str],
        num_var_max: int,
        vocab_size: int,
        seq_length: int,
        d_model: int = 256,
        heads: int = 4,
        num_layers_enc: int = 4,
        num_layers_dec: int = 8,
        act: str = "relu",
        dropout: float = 0.0,
        encoder: str = "mix",
    ) -> None:
        super().__init__()
        for name, choice, known in (("act", act, ACTIVATIONS), ("encoder", encoder, ENCODER_LAYERS)):
            if choice.lower() not in known:
                raise ValueError(f"unknown {name} {choice!r}; choose from {', '.join(known)}")
        if min(num_layers_enc, num_layers_dec) < 1:
            raise ValueError("num_layers_enc and num_layers_dec must be at least 1")
        self.input_keys, self.output_keys = tuple(input_keys), tuple(output_keys)
        self.num_var_max, self.vocab_size, self.seq_length = num_var_max, vocab_size, seq_length
        shape = LayerShape(d_model, heads, num_var_max, act.lower(), dropout)
        self.encoder = Encoder(encoder.lower(), num_layers_enc, shape)
        self.decoder = Decoder(num_layers_dec, vocab_size, seq_length, shape)
        self.last_layer = nn.Linear(d_model, vocab_size)

    def _check(self, tables: Tensor) -> None:
        if tables.shape[2:] != [self.num_var_max, 1]:
            raise ValueError(f"tables must be [batch, rows, {self.num_var_max}, 1], not {list(tables.shape)}")
        if not paddle.isfinite(tables).all():  # Paddle's ReLU would turn NaN into 0 without a trace
            raise ValueError("the tables hold NaN or infinite values")

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        tables, tokens = (batch[key] for key in self.input_keys)
        self._check(tables)
        length = tokens.shape[1]
        if length > self.seq_length:
            raise ValueError(f"the target has {length} tokens, and the model takes at most {self.seq_length}")
        tokens = tokens.astype("int64")
        bias = causal_bias(length) - 1e9 * (tokens == PAD).astype("float32").unsqueeze([1, 2])
        encoded, x = self.encoder(tables.astype("float32")), self.decoder.embed(tokens, paddle.arange(length))
        for layer in self.decoder.layers:
            x = layer(x, encoded, bias)
        return {self.output_keys[0]: self.last_layer(x)}

    def encode(self, tables: Tensor) -> KeysValues:
        encoded, memory = self.encoder(tables), []
        for layer in self.decoder.layers:
            memory.extend(layer.multihead_attention_2.keys_values(encoded))
        return memory

    def step(self, tokens: Tensor, position: Tensor, memory: KeysValues, cache: KeysValues) -> list[Tensor]:
        """Logits [batch, word] of the next token, then the cache."""
        x, grown = self.decoder.embed(tokens, position), []
        for i, layer in enumerate(self.decoder.layers):
            x, keys_values = layer.step(x, memory[2 * i : 2 * i + 2], cache[2 * i : 2 * i + 2])
            grown.extend(keys_values)
        return [self.last_layer(x), *grown]

    def decode_process(self, dataset: Tensor, complete_func: Callable[[np.ndarray], bool]) -> Tensor:
        """Greedy ids [batch, 1 + seq_length], from SOS on, padded once `complete_func` accepts those after SOS."""
        tables, was_training = paddle.to_tensor(dataset, "float32"), self.training
        self._check(tables)
        ids = np.full((len(tables), 1 + self.seq_length), PAD, np.int64)
        ids[:, 0], going = SOS, np.ones(len(tables), bool)
        self.eval()
        try:
            with paddle.no_grad():
                memory = self.encode(tables)
                cache = empty_cache(memory)
                for position in range(self.seq_length):
                    last = paddle.to_tensor(ids[:, position])
                    logits, *cache = self.step(last, paddle.to_tensor([position]), memory, cache)
                    ids[going, position + 1] = logits.numpy()[going, SOS + 1 :].argmax(1) + SOS + 1
                    going[going] = [not complete_func(row[1:]) for row in ids[going]]
                    if not going.any():
                        break
        finally:
            if was_training:
                self.train()
        return paddle.to_tensor(ids)
