"""Builds a checkpoint's network on Paddle, and runs it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from t4sr.expression.formula import complete_length
from t4sr.network.attention import empty_cache
from t4sr.network.backend import ONE_THREAD_AT_A_TIME, nn, paddle
from t4sr.network.checkpoint import Checkpoint, Description, Weights
from t4sr.network.compact import CompactTransformer
from t4sr.network.models import CompactModel, Model, PaperModel, batch_features, shared_ids
from t4sr.network.paper import Transformer
from t4sr.runtime.arrays import FloatArray, IntArray


def new_network(description: Description) -> nn.Layer:
    if description.model == "compact":
        return CompactTransformer(**description.arguments)
    shared_ids(description)  # refuses unknown words
    return Transformer(**{"input_keys": ("input", "target_seq"), "output_keys": ("output",), **description.arguments})


def set_weights(network: nn.Layer, checkpoint: Checkpoint) -> None:
    """Unlike Paddle's own loading, this takes the weights whole or not at all."""
    checkpoint.require_shapes({name: tuple(value.shape) for name, value in network.state_dict().items()})
    network.set_state_dict(checkpoint.weights)


def weights_of(network: nn.Layer) -> Weights:
    return {name: value.numpy() for name, value in network.state_dict().items()}


def load_network(checkpoint: Checkpoint) -> nn.Layer:
    with paddle.utils.unique_name.guard("loaded_"):  # an optimizer's saved state depends on the numbering of layers
        try:
            network = new_network(checkpoint.description)
        except TypeError as error:  # of arguments that the file gave
            raise ValueError(f"the weights {checkpoint.source} describe no model: {error}") from None
    set_weights(network, checkpoint)
    network.eval()
    return network


class EagerStepper:
    def __init__(self, network: CompactTransformer, rows: int) -> None:
        self.network, self.rows = network, rows

    def start(self, tables: list[FloatArray]) -> Any:
        features = batch_features(tables, self.rows)
        with ONE_THREAD_AT_A_TIME, paddle.no_grad():
            memory = self.network.encode(*map(paddle.to_tensor, features))
            return memory, empty_cache(memory)

    def advance(self, state: Any, parents: IntArray, tokens: IntArray, position: int) -> tuple[NDArray[Any], Any]:
        memory, cache = state
        with paddle.no_grad():
            if not np.array_equal(parents, np.arange(cache[0].shape[0])):
                order = paddle.to_tensor(parents)
                cache = [paddle.gather(part, order) for part in cache]
            logits, *cache = self.network.step(paddle.to_tensor(tokens), paddle.to_tensor([position]), memory, cache)
        return logits.numpy(), (memory, cache)


def as_model(network: nn.Layer, description: Description) -> Model:
    if description.model == "compact":
        return CompactModel(EagerStepper(network, description.rows))
    words = shared_ids(description)

    def is_complete(ids: IntArray) -> bool:
        ids = np.asarray(ids)
        return complete_length(words[ids[ids > 0]].tolist()) is not None

    def decode(cells: NDArray[np.float32]) -> NDArray[Any]:
        with ONE_THREAD_AT_A_TIME:
            return network.decode_process(paddle.to_tensor(cells), is_complete).numpy()

    return PaperModel(description, decode)


def load_model(checkpoint: Checkpoint) -> Model:
    return as_model(load_network(checkpoint), checkpoint.description)
