"""Opens a saved result."""

import json

from t4sr.results.result import Result, result_from_json
from t4sr.runtime.files import PathLike, read_limited

MAX_BYTES = 2**28


def load_result(path: PathLike) -> Result:
    """Reads a `result.json`. Its formulas are rebuilt from their tokens; none of its text is run."""
    return result_in(read_limited(path, "file", MAX_BYTES), path)


def result_in(data: bytes, path: PathLike) -> Result:
    try:
        return result_from_json(json.loads(data))
    except KeyError as error:
        raise ValueError(f"{path} is not a saved result: {error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot read the result {path}: {error}") from None
