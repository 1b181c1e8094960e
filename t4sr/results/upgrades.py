"""Brings what earlier releases stored to today's format, with one function for each old format."""

from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np

from t4sr.data.dataset import typical_size
from t4sr.data.series import Variables
from t4sr.tables.names import units_in
from t4sr.tables.units import PURE

FORMAT = 3
Saved = dict[str, Any]  # a result, or one law with its columns

# The first release's pickles name these; see `runtime/moved_classes.py`.
Estimate = namedtuple("Estimate", "formula ties spread noise scatter freedom")
Measurements = namedtuple("Measurements", "inputs y weight")
Knee = namedtuple("Knee", "knee")


def _with_each_law(saved: Saved, upgrade: Callable[[Saved], Saved]) -> Saved:
    if "front" not in saved:
        return saved | upgrade(saved)
    lists = ("front", "rivals", "guesses", "alternatives")
    return saved | {name: [law | upgrade(law) for law in saved.get(name, [])] for name in lists}


def _from_first_pickles(state: Saved) -> Saved:
    """They held the objects' own attributes. A result's laws have been upgraded by the time that it is."""
    if "front" in state:
        laws = {name: [law.__getstate__() for law in state[name]] for name in ("front", "rivals", "guesses")}
        rest = {"format": 1, "front": [], "rivals": [], "guesses": [], "sample": state["_sample"]._asdict()}
        return upgraded(state | rest) | laws | {"chosen": state["front"].index(state["law"])}
    formula, ties, factor, (knee,), scatter, freedom = state["_estimate"]
    return state | {
        "format": 1,
        "columns": state["_names"],
        "constants": [{"name": name} for name in state["_constant_names"]],
        "prefix": formula.words(),
        "ties": ties,
        "covariance_factor": factor,
        "noise": {"knee": None if knee == np.inf else knee, "scatter": scatter, "freedom": freedom},
    }


def _from_format_1(saved: Saved) -> Saved:
    """Format 2 only added keys."""

    def law(own: Saved) -> Saved:
        names = [constant["name"] for constant in own["constants"]]
        noise = {"kind": "relative" if own["noise"]["knee"] else "additive"} | own["noise"]
        is_named = not all(name[:1] == "c" and name[1:].isdigit() for name in names)
        unknown = dict.fromkeys(("name", "misfit", "chi_squared", "by_group"))
        by_constant = {"bounds": [[None, None]] * len(names), "undetermined": [False] * len(names)}
        return unknown | by_constant | {"named": is_named, "noise": noise, "limits": []}

    ranges, level = np.full((len(saved["columns"]), 2), np.nan), 0.0
    if "sample" in saved:
        inputs, level = np.array(saved["sample"]["inputs"], float), typical_size(np.array(saved["sample"]["y"], float))
        ranges = np.column_stack([inputs.min(axis=0), inputs.max(axis=0)])
    return _with_each_law(saved, law) | {"format": 2, "ranges": ranges, "level": level, "times": {}}


def _with_what_format_3_added(saved: Saved) -> Saved:
    """The rows that were kept are not marked as all, so the limits stay those that were reported."""
    stated: Saved = {"sigma": None, "absolute_sigma": False, "noise": "auto", "outliers": [], "is_whole": False}
    sample = saved["sample"] | stated if "sample" in saved else None
    return saved | {
        "sample": sample,
        "lack_of_fit": None,
        "strongest_difference": None,
        "usual_models": [],
        "experiment": None,
        "experiment_was_stated": False,
    }


def _from_format_2(saved: Saved) -> Saved:
    """It kept apart the units of names, of the fit and of cells, and per cents in cells were fractions."""

    def law(own: Saved) -> Saved:
        noise, by_group = own["noise"], own.get("by_group")
        if by_group := by_group and any(by_group["varies"]) and by_group:
            by_group = by_group | {
                "factors": by_group["spreads"],
                "between_sd": by_group["between"],
                "shrunk": by_group["borrowed"],
                "is_log": [False] * len(by_group["varies"]),
                "prior_sd": np.full(np.shape(by_group["values"]), np.inf),
                "prior_mean": by_group["values"],
            }
            of_a_new_group, between = (
                np.hypot.reduce(np.array(own["covariance_factor"], float), axis=1),
                np.array(by_group["between"], float),
            )
            by_group["mean_error"] = np.sqrt((of_a_new_group - between).clip(0)) * np.sqrt(of_a_new_group + between)
        family = {"family": noise["kind"], "scale": noise["scatter"]} | (
            {"knee": noise["knee"]} if noise["knee"] else {}
        )
        units = {key: own.get(key, {}) for key in ("constant_units", "consistent_with")}
        return units | {
            "noise": family,
            "freedom": noise["freedom"],
            "by_group": by_group,
            "flow": None,
            "aicc": None,
            "derived": {},
        }

    stated = saved.get("stated", {"units": {}, "constraints": [], "template": None})
    of_cells = {name: PURE if unit == "%" else unit for name, unit in saved.get("units", {}).items()}
    units = stated["units"] | units_in(saved["columns"]) | of_cells
    added = {"column_units": units, "groups": [], "group_column": "group", "variables": None, "stated": stated}
    return _with_what_format_3_added(added | _with_each_law(saved, law) | {"format": 3, "next_start": None})


def _from_system_format_1(saved: Saved) -> Saved:
    def law(own: Saved) -> Saved:
        pieces, shared = (
            own["pieces"],
            np.array(own["covariance_factor"], float).reshape(len(own["constants"]), -1 if own["constants"] else 0),
        )
        factors = [
            np.vstack([np.pad(shared, ((0, 0), (0, len(start)))), np.array(start, float)])
            for start in pieces["spreads"]
        ]
        columns = [
            {"family": "relative", "knee": knee, "scale": scale}
            if knee and knee < np.inf
            else {"family": "additive", "scale": scale}
            for knee, scale in zip(own["knees"], own["scatters"], strict=True)
        ]
        flow = pieces | {"titles": own["names"], "sizes": own["sizes"], "factors": factors, "doses": []}
        flow["layout"] = {"states": saved["states"], "outputs": [], "started": [], "origin": None}
        noise = {"noise": {"columns": columns}, "freedom": own["noise"]["freedom"]}
        unknown = dict.fromkeys(("rmse", "misfit", "chi_squared", "by_group", "aicc"))
        return (
            unknown | noise | {"flow": flow, "limits": [], "constant_units": {}, "consistent_with": {}, "derived": {}}
        )

    variables: Saved = {key: saved[key] for key in Variables._fields[:-1]} | {
        "between": ["smooth"] * len(saved["inputs"])
    }
    names = Variables(**variables).names
    saved = saved | {
        "format": 3,
        "variables": variables,
        "columns": names,
        "column_units": units_in(names),
        "times": {},
    }
    saved |= {
        "ranges": [[None, None]] * len(names),
        "level": 0.0,
        "groups": saved.get("runs", [0]),
        "group_column": "run",
    }
    if "law" in saved:
        runs = saved["sample"]
        inputs = [[t, *drive] for run in runs for t, drive in zip(run["t"], run["drive"], strict=True)]
        y, groups = (
            [row for run in runs for row in run["y"]],
            [place for place, run in enumerate(runs) for _ in run["t"]],
        )
        saved["sample"] = {"inputs": inputs, "y": y, "weight": np.ones(np.shape(y)), "groups": groups}
        saved |= {"front": [saved["law"]], "chosen": 0, "target": ", ".join(saved["states"]), "next_measurement": None}
        saved["alternatives"] = [saved["law"] | {"support": 1.0}, *saved["rivals"]]
        saved |= {
            "outliers": [],
            "outlier_lines": [],
            "stated": {"units": {}, "constraints": [], "template": saved["template"]},
        }
    return _with_what_format_3_added(_with_each_law(saved, law))


def upgraded(saved: Saved) -> Saved:
    if "format" not in saved and ("_estimate" in saved or "_sample" in saved):
        saved = _from_first_pickles(saved)
    if saved["format"] > FORMAT:
        raise ValueError(f"it is in format {saved['format']}, and this release reads up to {FORMAT}")
    if saved["format"] == 1:
        saved = _from_system_format_1(saved) if "states" in saved else _from_format_1(saved)
    return _from_format_2(saved) if saved["format"] == 2 else saved
