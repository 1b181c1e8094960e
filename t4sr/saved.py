"""Opens a saved result of either kind."""

import json
from typing import Any

from t4sr.files import PathLike, read_limited
from t4sr.results.result import result_from_json

MAX_BYTES = 2**28


def load_result(path: PathLike) -> Any:
    """Reads a `result.json`. Its formulas are rebuilt from their tokens; none of its text is run."""
    data = read_limited(path, "file", MAX_BYTES)
    try:
        if (saved := json.loads(data)).get("kind") == "dynamics":
            from t4sr.dynamics.result import dynamics_from_json

            return dynamics_from_json(saved)
        return result_from_json(saved)
    except KeyError as error:
        raise ValueError(f"{path} is not a saved result: {error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot read the result {path}: {error}") from None
