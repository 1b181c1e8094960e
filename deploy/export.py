"""Writes static graphs, through ppsci's Solver."""

import json
import tempfile
import warnings
from pathlib import Path
from typing import Any

from deploy.manifest import Files, Manifest, write_manifest, written_files
from t4sr.expression.operators import ARITY, PAD, SOS
from t4sr.network.attention import KeysValues, empty_cache
from t4sr.network.backend import Tensor, nn, paddle, ppsci_package
from t4sr.network.checkpoint import Checkpoint, Description
from t4sr.network.eager import load_network
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROW_FEATURES
from t4sr.network.models import shared_ids
from t4sr.runtime.outputs import require_free, write_output

Spec = paddle.static.InputSpec


class _Graph(nn.Layer):
    def __init__(self, network: nn.Layer) -> None:
        super().__init__()
        self.network = network


class GreedyGraph(_Graph):
    """The paper's model with its whole loop: tables to ids [batch, 1 + seq_length], as `decode_process` gives."""

    def __init__(self, network: nn.Layer, description: Description) -> None:
        super().__init__(network)
        self.register_buffer("new_slots", paddle.to_tensor(ARITY[shared_ids(description)] - 1))

    def _next(self, logits: Tensor, open_slots: Tensor) -> tuple[Tensor, Tensor]:
        going = (open_slots > 0).astype("int64")
        tokens = (logits[:, SOS + 1 :].argmax(1) + SOS + 1) * going
        return tokens, open_slots + paddle.gather(self.new_slots, tokens) * going

    def forward(self, tables: Tensor) -> dict[str, Tensor]:
        length, memory = self.network.seq_length, self.network.encode(tables)
        position, first = paddle.zeros([1], "int64"), paddle.full([paddle.shape(tables)[0]], SOS, "int64")
        logits, *cache = self.network.step(first, position, memory, empty_cache(memory))
        tokens, open_slots = self._next(logits, paddle.ones_like(first))
        columns = paddle.arange(1 + length)
        ids = paddle.where(columns == 0, SOS, PAD) + tokens.unsqueeze(1) * (columns == 1).astype("int64")

        def unfinished(position: Tensor, tokens: Tensor, open_slots: Tensor, *_: Tensor) -> Tensor:
            return paddle.logical_and(position[0] < length, open_slots.max() > 0)

        def advance(position: Tensor, tokens: Tensor, open_slots: Tensor, ids: Tensor, *cache: Tensor) -> list[Tensor]:
            logits, *grown = self.network.step(tokens, position, memory, list(cache))
            tokens, open_slots = self._next(logits, open_slots)
            ids = ids + tokens.unsqueeze(1) * (columns == position + 1).astype("int64")
            return [position + 1, tokens, open_slots, ids, *grown]

        # Slicing by a tensor leaves the cache's length open, so that it may grow from turn to turn.
        cache = [paddle.slice(part, [2], [0], position + 1) for part in cache]
        return {
            "output": paddle.static.nn.while_loop(unfinished, advance, [position + 1, tokens, open_slots, ids, *cache])[
                3
            ]
        }


class EncoderGraph(_Graph):
    def forward(self, row_tokens: Tensor, column_tokens: Tensor) -> KeysValues:
        return self.network.encode(row_tokens, column_tokens)


class StepGraph(_Graph):
    def forward(self, tokens: Tensor, position: Tensor, memory: KeysValues, cache: KeysValues) -> list[Tensor]:
        return self.network.step(tokens, position, memory, cache)


def _graphs(checkpoint: Checkpoint) -> dict[str, tuple[nn.Layer, list[Any]]]:
    """By the suffix of their files."""
    network, description = load_network(checkpoint), checkpoint.description
    if description.model == "paper":
        tables = Spec([None, description.rows, network.num_var_max, 1], "float32", "input")
        return {"": (GreedyGraph(network, description), [tables])}
    attention, parts = network.decoder[0].self_attention, range(2 * len(network.decoder))
    rows = Spec([None, description.rows, ROW_FEATURES], "float32", "row_tokens")
    columns = Spec([None, COLUMNS, COLUMN_FEATURES], "float32", "column_tokens")
    shape = [None, attention.heads, None, attention.channels]
    state = [[Spec(shape, "float32", f"{name}_{i}") for i in parts] for name in ("memory", "cache")]
    step = [Spec([None], "int64", "tokens"), Spec([1], "int64", "position"), *state]
    return {"": (EncoderGraph(network), [rows, columns]), ".step": (StepGraph(network), step)}


def _stored_bytes(tensor: Tensor) -> int:
    """In a `.pdiparams` file: a header, a tag and seven bits to a byte for each dimension, and the values."""
    return 22 + sum(1 + (size.bit_length() + 6) // 7 for size in tensor.shape) + tensor.numpy().nbytes


def _is_whole(files: Files) -> bool:
    """Paddle reports no failed write, and even loads a file whose last tensor is cut short."""
    try:
        json.loads(files.graph.read_bytes())
        tensors = paddle.jit.load(str(files.graph.with_suffix(""))).parameters()
    except (ValueError, RuntimeError):
        return False
    return files.parameters.stat().st_size >= sum(map(_stored_bytes, tensors))


def export_graphs(checkpoint: Checkpoint, prefix: Path) -> list[Path]:
    """Returns the files. An earlier export stays whole until the new one is."""
    is_ours = written_files(Files.at(prefix)).__contains__
    for path in Files.at(prefix):
        require_free(path, is_ours)
    graphs, ppsci = _graphs(checkpoint), ppsci_package()
    ppsci.utils.logger.init_logger("ppsci", None, "error")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=prefix.parent) as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draft = Path(folder, prefix.name)
        for suffix, (graph, specs) in graphs.items():
            graph.eval()
            ppsci.solver.Solver(graph, output_dir=None).export(specs, f"{draft}{suffix}")
            if not _is_whole(Files.at(f"{draft}{suffix}")):
                raise OSError(f"the export could not be written whole in {prefix.parent}; is the disk full?")
        write_manifest(Files.at(draft), Manifest(checkpoint.description, checkpoint.title, checkpoint.digest))
        for written, final in reversed(list(zip(Files.at(draft), Files.at(prefix), strict=True))):
            if written.exists():
                write_output(final, written, is_ours)
            else:
                final.unlink(missing_ok=True)
    return [path for path in Files.at(prefix) if path.exists()]
