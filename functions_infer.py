"""`mode=infer`: a search on a table, a time series or the demo; or the use of a saved result."""

import signal
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from omegaconf import DictConfig, OmegaConf

from t4sr.runtime.launch import column_of
from t4sr.runtime.outputs import (
    COMPARED_FILE,
    DERIVED_FILE,
    INVERTED_FILE,
    RESULT_FILES,
    SIDE_FILES,
    Folder,
    as_csv,
    saved_in,
)
from t4sr.runtime.run import Run
from t4sr.runtime.terminal import cancelled_by

if TYPE_CHECKING:
    from t4sr.api.settings import Settings
    from t4sr.data.dataset import Dataset
    from t4sr.data.series import Series
    from t4sr.network.models import Model
    from t4sr.results.follow_up import Request
    from t4sr.results.result import Result
    from t4sr.tables.table import Table

_WRITING = ("sheet", "decimal", "encoding", "dayfirst", "across", "replicates")


def reading_options(keys: DictConfig) -> dict[str, Any]:
    """The keys that say how a file is written."""
    return {name: keys[name] for name in _WRITING}


def _request(keys: DictConfig) -> "Request":
    from t4sr.api.settings import as_list
    from t4sr.results.follow_up import Request

    unknowns = keys.invert if isinstance(keys.invert, str) else None
    levels = (
        list(keys.invert)
        if OmegaConf.is_list(keys.invert)
        else []
        if keys.invert is None or unknowns
        else [keys.invert]
    )
    if unknowns and not Path(unknowns).expanduser().is_file():
        raise ValueError(f"INFER.invert takes numbers, as in [0.5,2], or a file of them; there is no file {unknowns}")
    if not OmegaConf.is_dict(keys.at):
        raise ValueError("INFER.at holds the values of inputs by name, as in +INFER.at.T=300")
    at = {column_of(str(key)): value for key, value in keys.at.items()}
    return Request(as_list(keys.derive), levels, at, keys.readings, as_list(keys.compare), unknowns).checked()


def _follow_up(result: "Result", request: "Request", folder: Folder) -> None:
    from t4sr.results.follow_up import follow_up

    tables, text = follow_up(result, request)
    if saved := [folder.write(name, as_csv(table)) for name, table in tables.items()]:
        print(f"\n{text}\n{saved_in(saved)}")


def _predict(result: "Result", keys: DictConfig, folder: Folder) -> None:
    import pandas as pd

    table, labels = result.law._columns.read_file(keys.data_path, keys.group, **reading_options(keys))
    is_whole, values = table[result.columns].notna().all(axis=1).to_numpy(), np.full((2, len(table)), np.nan)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        if is_whole.any():
            values[:, is_whole] = result.predict(
                table[is_whole], True, labels[is_whole] if isinstance(labels, pd.Series) else labels
            )
    for name, column in zip((f"predicted {result.target}", "std"), values, strict=True):
        table.insert(len(table.columns), name, column, allow_duplicates=True)
    saved = folder.write("predictions.csv", as_csv(table))
    print(f"Predicted {table.iloc[:, -2].count()} of {len(table)} rows by {result.target} = {result.law!r}")
    if units := [f"{name} in {unit}" for name, unit in result.law._columns.units.items() if unit not in name]:
        print(f"The table has {', '.join(units)}.")
    print("".join(f"{remark.message}\n" for remark in remarks if remark.category is UserWarning), end="")
    print(saved_in([saved]))


def _use_saved_result(keys: DictConfig, request: "Request", folder: Folder) -> None:
    from t4sr import load_result

    made = {
        "predictions.csv": keys.data_path,
        DERIVED_FILE: request.expressions,
        INVERTED_FILE: keys.invert is not None,
        COMPARED_FILE: request.compared,
    }
    folder.set_aside(*(name for name, wanted in made.items() if wanted))
    if not any(made.values()):
        raise ValueError(
            "INFER.result_path needs INFER.data_path, the table to predict on, or INFER.derive, invert or compare"
        )
    result = load_result(keys.result_path)
    if result.states and (keys.data_path or keys.invert is not None):
        raise ValueError(f"{keys.result_path} holds a system, which load_result(...).simulate runs from Python")
    if keys.data_path:
        _predict(result, keys, folder)
    _follow_up(result, request, folder)


def search_settings(keys: DictConfig, verbose: bool) -> "Settings":
    from t4sr.api.settings import Settings, as_list

    plain = {name: keys[name] for name in ("time_limit", "work_limit", "max_size", "n_jobs", "absolute_sigma")}
    plain |= {
        "template": keys.template,
        "dimensional_constants": keys.dimensional_constants,
        "constraints": as_list(keys.constraints),
    }
    plain |= {
        "experiment": keys.experiment,
        "noise": keys.noise,
        "formula": keys.formula,
        "varying": None if keys.varying is None else as_list(keys.varying),
    }
    if keys.formula is None and keys.varying is not None:
        raise ValueError("INFER.varying needs INFER.formula; a search leaves it to the evidence which constants vary")
    for key in ("operators", "guesses", "constraints", "template", "experiment") if keys.formula is not None else ():
        if keys[key] is not None:
            raise ValueError(f"INFER.{key} steers a search, and with INFER.formula there is none")
    if keys.formula is not None and not (isinstance(keys.formula, str) and keys.formula and keys.data_path):
        raise ValueError("INFER.formula takes a model's name or a formula, and needs INFER.data_path")
    operators = None if keys.operators is None else as_list(keys.operators)
    catalogue = str(Path(keys.catalogue).expanduser().resolve()) if isinstance(keys.catalogue, str) else keys.catalogue
    return Settings(operators=operators, guesses=as_list(keys.guesses), verbose=verbose, catalogue=catalogue, **plain)


def _save_and_print(result: "Result", folder: Folder, before_the_prediction: str = "") -> Path:
    """Neither a full disk nor a broken terminal loses the search."""
    try:
        return folder.write("result.json", result._json())
    finally:
        print(f"\n{result!r}\n\n{before_the_prediction}The prediction is: {result.law!r}", flush=True)


def _demo(cfg: DictConfig, settings: "Settings", folder: Folder, run: Run) -> "Result":
    from deploy.selection import model_to_infer_with
    from functions_vis import DEMO_LAW, demo_table
    from t4sr.api.discover import discover
    from t4sr.data.dataset import Dataset

    rows = demo_table(cfg.seed)
    data = replace(Dataset.of(rows[:, 1:], rows[:, 0]), noise=settings.noise or "auto")
    result = discover(data, lambda: model_to_infer_with(cfg), settings, cfg.seed, time.perf_counter(), run)
    print(saved_in([_save_and_print(result, folder, f"The ground truth is: {DEMO_LAW}\n")]))
    return result


def stated_units(keys: DictConfig) -> dict[str, str | None]:
    if not OmegaConf.is_dict(keys.units):
        raise ValueError("INFER.units holds the units of columns by name, as in +INFER.units.length=m")
    return {column_of(str(name)): unit if unit is None else str(unit) for name, unit in keys.units.items()}


def _read(keys: DictConfig) -> "Table":
    from t4sr import read_table
    from t4sr.api.settings import as_list
    from t4sr.tables.finding import find_files, names_several
    from t4sr.tables.runs import read_runs

    inputs, options = as_list(keys.inputs) or None, reading_options(keys)
    options |= {name: keys[name] for name in ("uncertainty", "group", "trials")}
    if names_several(keys.data_path):
        return read_runs(find_files(keys.data_path), keys.target, inputs, **options)
    return read_table(keys.data_path, keys.target, inputs, **options)


def _read_series(keys: DictConfig) -> tuple["Series", "Dataset", Any]:
    """And its doses, if it has any."""
    from t4sr.api.settings import as_list
    from t4sr.data.series import time_series
    from t4sr.tables.dosing import read_doses
    from t4sr.tables.series import read_series

    unused = {"absolute_sigma": False, "dimensional_constants": True, "at": {}}
    for key, default in (dict.fromkeys(("target", "invert", "readings", "trials")) | unused).items():
        if keys[key] != default:
            raise ValueError(f"INFER.{key} is for tables, and cannot be honoured with INFER.time")
    if not keys.data_path:
        raise ValueError("INFER.time needs INFER.data_path, the file that holds the time series")
    states, inputs = as_list(keys.states), as_list(keys.inputs)
    read = read_series(
        keys.data_path, str(keys.time), states, inputs, keys.group, keys.uncertainty, **reading_options(keys)
    )
    between = keys.between if keys.between is None or isinstance(keys.between, str) else dict(keys.between)
    shape = keys.order, keys.autonomous, read.sample_weight, between
    series, doses = time_series(read.t, read.states, read.runs, read.inputs, *shape), read.doses
    if keys.doses is not None and doses is not None:
        raise ValueError(f"{keys.data_path} has dosing rows, and INFER.doses gives others; keep one of the two")
    if keys.doses is not None:
        unit, group = read.units.get(read.t.name, ""), None if read.runs is None else read.runs.name
        doses = read_doses(keys.doses, read.t.name, unit, group, **reading_options(keys) | {"sheet": None})
    table = series.as_table(stated_units(keys), read.units)
    return series, replace(table, notes=(*read.notes, *table.notes), lines=read.t.index.to_numpy()), doses


def _print_notes(notes: list[str]) -> None:
    print("".join(f"{note}\n" for note in notes), end="")


def _search(cfg: DictConfig, settings: "Settings", folder: Folder, run: Run) -> "Result":
    from deploy.selection import model_to_infer_with

    def prepare() -> "Model":
        folder.path.mkdir(parents=True, exist_ok=True)  # so that a folder that cannot be made fails before the search
        return model_to_infer_with(cfg)

    if cfg.INFER.time is not None:
        from t4sr.api.discover_system import discover_system

        series, rows, doses = _read_series(cfg.INFER)
        _print_notes(notes := list(rows.notes))
        result = discover_system(series, rows, prepare, settings, cfg.seed, time.perf_counter(), run, doses)
    else:
        from t4sr.api.discover import discover_in_table

        table = _read(cfg.INFER)
        _print_notes(notes := table.notes)
        result = discover_in_table(table, prepare, settings, cfg.seed, stated_units(cfg.INFER), run)
    _print_notes([note for note in result.notes if note not in notes])
    first = _save_and_print(result, folder)
    print(saved_in([first, *(folder.write(name, text) for name, text in result._report_files().items())]))
    return result


def inference(cfg: DictConfig) -> None:
    keys, request = cfg.INFER, _request(cfg.INFER)
    folder = Folder(cfg.output_dir, [keys.data_path, keys.doses, keys.result_path, request.unknowns])
    if keys.result_path:
        return _use_saved_result(keys, request, folder)
    folder.set_aside(*RESULT_FILES, *SIDE_FILES)
    settings = search_settings(keys, verbose=True)
    if keys.time is None and (keys.states or keys.order != 1 or not keys.autonomous or keys.doses or keys.between):
        raise ValueError("INFER.states, order, autonomous, between and doses need INFER.time, the column of times")
    with cancelled_by(signal.SIGTERM, run := Run()):  # a scheduler's warning leaves time to save the best so far
        result = (_search if keys.data_path or keys.time is not None else _demo)(cfg, settings, folder, run)
    _follow_up(result, request, folder)
