"""The bundled network's decoding step as one compiled call, for sampling.

A step is a hundred small operations, and Paddle's cost for each call is several times that of the arithmetic.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from t4sr.expression import vector_math as vm
from t4sr.expression.operators import SOS
from t4sr.network.decoding import MAX_TOKENS, sinusoid_table
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import compiled, elementwise, nogil, summing

Singles = NDArray[np.float32]


class Dense(NamedTuple):
    """A dense layer of each layer of a stack. The gain and shift of a norm before it are folded in."""

    weight: Singles  # [layer, input, output]
    bias: Singles  # [layer, output]


class Decoder(NamedTuple):
    embedding: Singles
    positions: Singles
    look_back: Dense  # to queries, keys and values
    after_looking_back: Dense
    look_up: Dense  # to queries
    after_looking_up: Dense
    widen: Dense
    narrow: Dense
    logits: Dense


def folded_dense(weights: dict[str, Singles], prefixes: list[str], norm: str | None, *names: str) -> Dense:
    """The dense layers of these `names` side by side, under each of the `prefixes` of a state dict."""
    parts = []
    for at in prefixes:
        weight, bias = (np.hstack([weights[f"{at}{name}.{kind}"] for name in names]) for kind in ("weight", "bias"))
        if norm:
            gain, shift = weights[f"{at}{norm}.weight"], weights[f"{at}{norm}.bias"]
            weight, bias = gain[:, None] * weight, shift @ weight + bias
        parts.append((weight, bias))
    return Dense(*map(np.stack, zip(*parts, strict=True)))


def folded_decoder(weights: dict[str, Singles], depth: int) -> Decoder:
    """From the state dict of a `CompactTransformer`."""
    layers, d_model = [f"decoder.{i}." for i in range(depth)], weights["embedding.weight"].shape[1]
    dense = partial(folded_dense, weights)
    return Decoder(
        weights["embedding.weight"] * np.float32(d_model**0.5),
        sinusoid_table(MAX_TOKENS, d_model),
        dense(layers, "self_norm", *(f"self_attention.W_{role}" for role in "QKV")),
        dense(layers, None, "self_attention.W_O"),
        dense(layers, "cross_norm", "cross_attention.W_Q"),
        dense(layers, None, "cross_attention.W_O"),
        dense(layers, "mlp_norm", "mlp.0"),
        dense(layers, None, "mlp.2"),
        dense([""], "decoder_norm", "token_head", "constant_head"),
    )


@summing
def _standardise(x: Singles, result: Singles) -> None:
    for i in range(len(x)):
        row, out, total, squares = x[i], result[i], 0.0, 0.0
        for j in range(len(row)):
            total += row[j]
            squares += row[j] * row[j]
        mean = total / len(row)
        scale = 1.0 / math.sqrt(squares / len(row) - mean * mean + 1e-5)
        for j in range(len(row)):
            out[j] = (row[j] - mean) * scale


@elementwise
def _gelu(x: float) -> float:
    """With the normal tail of Abramowitz and Stegun, 26.2.17, which is right to 1e-7 and vectorises."""
    t = 1.0 / (1.0 + 0.2316419 * abs(x))
    series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = 0.3989422804 * vm.exp(-0.5 * x * x) * series
    return x * (1.0 - tail if x > 0 else tail)


@compiled
def gelu_in_place(x: Singles) -> None:
    flat = x.reshape(-1)
    for j in range(len(flat)):
        flat[j] = _gelu(flat[j])


@summing
def _attend(query: Singles, known: Singles, places: IntArray, scores: Singles, result: Singles) -> None:
    """`known` is [place, key or value, head, channel], and `scores` is room for [head, place]."""
    heads, channels, count = known.shape[2], known.shape[3], len(places)
    for head in range(heads):
        asked, own, mixed = query[head * channels :], scores[head], result[head * channels :]
        highest, total = np.float32(-np.inf), np.float32(0.0)
        for i in range(count):
            key, score = known[places[i], 0, head], np.float32(0.0)
            for j in range(channels):
                score += asked[j] * key[j]
            own[i], highest = score, max(highest, score)
        for i in range(count):
            own[i] = vm.exp((own[i] - highest) / math.sqrt(channels))
            total += own[i]
        for j in range(channels):
            mixed[j] = 0.0
        for i in range(count):
            value, share = known[places[i], 1, head], own[i] / total
            for j in range(channels):
                mixed[j] += share * value[j]


@summing
def _add_products(x: Singles, weight: Singles, result: Singles) -> None:
    """For a few rows. BLAS would spend longer on rearranging the weights than on multiplying."""
    whole = len(weight) - len(weight) % 8
    for k in range(0, whole, 8):
        w0, w1, w2, w3 = weight[k], weight[k + 1], weight[k + 2], weight[k + 3]
        w4, w5, w6, w7 = weight[k + 4], weight[k + 5], weight[k + 6], weight[k + 7]
        for i in range(len(x)):
            row, a = result[i], x[i, k:]
            a0, a1, a2, a3, a4, a5, a6, a7 = a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]
            for j in range(len(row)):
                row[j] += (a0 * w0[j] + a1 * w1[j] + a2 * w2[j] + a3 * w3[j]) + (
                    a4 * w4[j] + a5 * w5[j] + a6 * w6[j] + a7 * w7[j]
                )
    for k in range(whole, len(weight)):
        for i in range(len(x)):
            for j in range(result.shape[1]):
                result[i, j] += x[i, k] * weight[k, j]


@compiled
def _dense(x: Singles, dense: Dense, layer: int, residual: Singles) -> Singles:
    """Added to `residual`, unless that has no rows."""
    bias = dense.bias[layer]
    result = np.empty((len(x), len(bias)), np.float32)
    for i in range(len(result)):
        row = result[i]
        for j in range(len(row)):
            row[j] = bias[j] + residual[i, j] if len(residual) else bias[j]
    _add_products(x, dense.weight[layer], result)
    return result


@nogil
def step(net: Decoder, tokens: IntArray, paths: IntArray, memory: Singles, cache: Singles) -> Singles:
    """Logits [sequence, word + size]. `paths` [sequence, position] says where in `cache` each token is kept.

    `memory` and `cache` are [layer, place, key or value, head, channel].
    """
    count, width, everywhere = len(tokens), net.embedding.shape[1], np.arange(memory.shape[1])
    room = np.empty((3, count, width), np.float32)
    x, normed, mixed = room[0], room[1], room[2]
    scores, nothing = np.empty((memory.shape[3], len(everywhere) + paths.shape[1]), np.float32), x[:0]
    for i in range(count):
        for j in range(width):
            x[i, j] = net.embedding[tokens[i], j] + net.positions[paths.shape[1] - 1, j]
    for layer in range(len(memory)):
        _standardise(x, normed)
        projected = _dense(normed, net.look_back, layer, nothing)
        for i in range(count):
            kept = cache[layer, paths[i, -1]].reshape(-1)
            for j in range(2 * width):
                kept[j] = projected[i, width + j]
            _attend(projected[i], cache[layer], paths[i], scores, mixed[i])
        x = _dense(mixed, net.after_looking_back, layer, x)
        _standardise(x, normed)
        projected = _dense(normed, net.look_up, layer, nothing)
        for i in range(count):
            _attend(projected[i], memory[layer], everywhere, scores, mixed[i])
        x = _dense(mixed, net.after_looking_up, layer, x)
        _standardise(x, normed)
        wide = _dense(normed, net.widen, layer, nothing)
        gelu_in_place(wide)
        x = _dense(wide, net.narrow, layer, x)
    _standardise(x, normed)
    return _dense(normed, net.logits, len(nothing), nothing)


class FusedStepper:
    """For one table at a time. Sequences that share a prefix share its places in the cache, which is never copied."""

    def __init__(self, encode: Callable[[FloatArray], Singles], decoder: Decoder) -> None:
        self.encode, self.decoder = encode, decoder

    def warm_up(self) -> None:
        """Loads or compiles the step, which should not happen in the middle of a search."""
        self.advance(self.start([np.ones((1, 2))]), np.array([0]), np.array([SOS]), 0)

    def start(self, tables: list[FloatArray]) -> Any:
        (table,) = tables
        memory = self.encode(table)
        return memory, memory[:, :0], np.empty((1, 0), np.int64), 0

    def advance(self, state: Any, parents: IntArray, tokens: IntArray, position: int) -> tuple[Singles, Any]:
        memory, cache, paths, used = state
        if used + len(tokens) > cache.shape[1]:
            full, cache = cache, np.empty((len(memory), 2 * used + len(tokens) + 1024, *memory.shape[2:]), np.float32)
            cache[:, :used] = full[:, :used]
        paths = np.column_stack([paths[parents], used + np.arange(len(tokens))])
        return step(self.decoder, tokens, paths, memory, cache), (memory, cache, paths, used + len(tokens))
