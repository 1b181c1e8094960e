"""Weight files, which say what model they hold: safetensors, and `.pdparams` of ours or of PaddleScience's."""

import hashlib
import io
import json
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from t4sr.expression.operators import VOCABULARY
from t4sr.network.features import ROWS
from t4sr.runtime.files import PathLike
from t4sr.runtime.outputs import write_output

FORMAT = 1
BUNDLED = Path(__file__).with_name("bundled.safetensors")
MAX_BYTES = 2**31
COMPACT_SIZES = ("d_model", "heads", "num_layers_enc", "num_layers_dec")
DESCRIPTION_KEY = "t4sr"
_CHUNK_BYTES = 2**20
_HARMLESS = {
    ("collections", "OrderedDict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy.core.multiarray", "scalar"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
}

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Description:
    model: str  # "paper" or "compact"
    arguments: dict[str, Any]  # of the model's class
    rows: int  # of a table that the model is shown
    vocabulary: list[str] = field(default_factory=lambda: list(VOCABULARY[2:]))  # the words after padding and SOS
    var_type: str = "normal"

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Description":
        fields = json.loads(text)
        if fields.pop("format") > FORMAT:
            raise ValueError("it is in a newer format than this release reads")
        description = cls(**fields)
        description._check()
        return description

    def _check(self) -> None:
        if self.model not in ("paper", "compact"):
            raise ValueError(f"it holds an unknown model {self.model!r}")
        if self.model == "compact" and (sorted(self.arguments) != sorted(COMPACT_SIZES) or self.rows > ROWS):
            raise ValueError(f"its model should give {', '.join(COMPACT_SIZES)}, and read at most {ROWS} rows")
        sizes = [self.rows, *self.arguments.values()] if self.model == "compact" else [self.rows]
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("its model's sizes are not whole numbers above 0")

    def for_training_like(self, new: "Description", source: str) -> "Description":
        """This model, with the dropout of a new one, if it reads the same tables and writes the same words."""
        if self.model != "paper":
            raise ValueError(f"{source} holds the bundled kind of model, which trains with preset=pretrain")
        if (self.vocabulary, self.arguments["num_var_max"]) != (new.vocabulary, new.arguments["num_var_max"]):
            raise ValueError(f"{source} was made for another vocabulary or number of columns than the data set has")
        settings = {key: new.arguments[key] for key in ("dropout", "seq_length")}
        return replace(new, arguments=self.arguments | settings)


@dataclass(frozen=True)
class Checkpoint:
    source: str
    description: Description
    weights: Weights
    digest: str  # of the file

    @property
    def title(self) -> str:
        return (
            "the bundled weights"
            if self.source == str(BUNDLED)
            else f"the {self.description.model} model in {self.source}"
        )

    def require_shapes(self, shapes: dict[str, tuple[int, ...]]) -> None:
        """Refuses weights that are not exactly a model's, whose `shapes` these are."""
        faults = [f"the key {name} is missing" for name in shapes if name not in self.weights]
        for name, value in self.weights.items():
            if name not in shapes:
                faults.append(f"the key {name} is extra")
            elif value.shape != shapes[name]:
                faults.append(f"{name} has the shape {list(value.shape)} instead of {list(shapes[name])}")
            elif not np.isfinite(value).all():
                faults.append(f"{name} holds NaN or infinite values")
        if faults:
            others = f", and {len(faults) - 1} more such faults" if len(faults) > 1 else ""
            raise ValueError(f"the weights {self.source} do not fit the model: {faults[0]}{others}")


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _HARMLESS:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, and only arrays are allowed")
        return super().find_class(module, name)


def unpickle_arrays(data: bytes) -> dict[str, Any]:
    """What `paddle.save` wrote, without the power to run code that `paddle.load` gives a file."""
    contents = dict(_ArraysOnly(io.BytesIO(data)).load())
    contents.pop("StructuredToParameterName@@", None)
    return contents


def _describe_paddlescience(weights: Weights, heads: int) -> Description:
    """Its files hold no description. All but the number of heads shows in the shapes."""
    vocab_size, d_model = weights["decoder.token_embeddings.embed.weight"].shape
    encoder, decoder = (
        len({name.split(".")[2] for name in weights if name.startswith(f"{part}.layers.")})
        for part in ("encoder", "decoder")
    )
    columns = len(weights["encoder.layers.0.mlp.layers.0.weight"]) // d_model
    sizes = {"num_var_max": columns, "vocab_size": vocab_size, "seq_length": 30, "d_model": d_model, "heads": heads}
    arguments = sizes | {"num_layers_enc": encoder, "num_layers_dec": decoder}
    return Description("paper", arguments, 50, list(VOCABULARY[2:vocab_size]), "both" if columns == 14 else "normal")


@contextmanager
def _download(url: str) -> Iterator[BinaryIO]:
    from http.client import HTTPException  # these two are slow to load
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=30) as stream:
            yield stream
    except HTTPException as error:
        raise OSError(f"the download failed with {error!r}") from None


def _fetch(source: str) -> bytes:
    is_url = source.startswith(("http://", "https://", "file://"))
    data = io.BytesIO()
    try:
        with _download(source) if is_url else Path(source).expanduser().open("rb") as stream:
            # One call to read up to the limit would reserve that much memory.
            while data.tell() <= MAX_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
                data.write(chunk)
    except OSError as error:
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        raise kind(f"cannot get the weights {source}: {error.strerror or error}") from None
    if data.tell() > MAX_BYTES:
        raise ValueError(f"the weights {source} are larger than the limit of {MAX_BYTES >> 30} GiB")
    return data.getvalue()


def read_checkpoint(source: PathLike | None = None, heads: int = 4) -> Checkpoint:
    """Reads a file or a URL; by default, the bundled weights. `heads` is for PaddleScience's files only."""
    name = str(source or BUNDLED)
    if not Path(name).suffix and Path(f"{name}.pdparams").is_file():  # as PaddleScience allows
        name += ".pdparams"
    data = _fetch(name)
    try:
        if data[8:9] == b"{":
            weights = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            text = header["__metadata__"][DESCRIPTION_KEY]
        else:
            weights = unpickle_arrays(data)
            text = weights.pop(DESCRIPTION_KEY, np.zeros(0)).tobytes()
        weights = {key: np.asarray(value, np.float32) for key, value in weights.items()}
        description = Description.from_json(text) if text else _describe_paddlescience(weights, heads)
    except KeyError as error:
        raise ValueError(f"cannot read the weights {name}: the key {error} is missing") from None
    except Exception as error:  # damaged pickles raise nearly anything
        raise ValueError(f"cannot read the weights {name}, which are damaged or of another kind: {error}") from None
    return Checkpoint(name, description, weights, hashlib.sha256(data).hexdigest())


def checkpoint_bytes(name: str, description: Description, weights: Weights) -> bytes:
    """The name's suffix chooses between safetensors and a `.pdparams` file that `paddle.load` also reads."""
    if name.endswith(".safetensors"):
        return safetensors.numpy.save(weights, {DESCRIPTION_KEY: description.to_json()})
    text = np.frombuffer(description.to_json().encode(), np.uint8)
    return pickle.dumps({**weights, DESCRIPTION_KEY: text}, protocol=4)


def write_checkpoint(path: Path, description: Description, weights: Weights) -> None:
    write_output(path, checkpoint_bytes(path.name, description, weights))
