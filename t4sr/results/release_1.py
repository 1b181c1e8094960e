"""Opens the pickles of the first release, which named its internal classes, by way of format 1 of the result."""

import sys
from collections import namedtuple
from types import ModuleType
from typing import Any

#: Unpickling reaches these only after `Law`, whose module imports this one.
_CLASSES = {
    "t4sr.results.estimate": {
        "Estimate": "formula ties spread noise scatter freedom",
        "Measurements": "inputs y weight",
    },
    "t4sr.search.noise": {"Noise": "knee"},
}
for _path, _classes in _CLASSES.items():
    sys.modules[_path] = ModuleType(_path)
    vars(sys.modules[_path]).update({name: namedtuple(name, fields) for name, fields in _classes.items()})


def law_as_json(state: dict[str, Any]) -> dict[str, Any]:
    formula, ties, spread, (knee,), scatter, freedom = state["_estimate"]
    return {
        "format": 1,
        "columns": state["_names"],
        **{name: state[name] for name in ("rmse", "r2", "support")},
        "constants": [{"name": name} for name in state["_constant_names"]],
        "prefix": formula.words(),
        "ties": ties,
        "covariance_factor": spread,
        "noise": {"knee": None if knee == float("inf") else knee, "scatter": scatter, "freedom": freedom},
    }


def result_as_json(state: dict[str, Any]) -> dict[str, Any]:
    laws = {name: [law.__getstate__() for law in state[name]] for name in ("front", "rivals", "guesses")}
    chosen = state["front"].index(state["law"])
    return state | laws | {"format": 1, "chosen": chosen, "sample": state["_sample"]._asdict()}
