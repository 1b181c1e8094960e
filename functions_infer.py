"""`mode=infer`: a search on a table, a time series or the demo; or the use of a saved result."""

import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from omegaconf import DictConfig, OmegaConf

from t4sr.files import write_text
from t4sr.outputs import DERIVED_FILE, INVERTED_FILE, RESULT_FILES, SIDE_FILES, as_csv, set_aside

if TYPE_CHECKING:
    from t4sr.dynamics.series import Series
    from t4sr.network.models import Model
    from t4sr.results.follow_up import Request
    from t4sr.results.result import Result
    from t4sr.settings import Settings
    from t4sr.tables.table import Table

READING = ("sheet", "decimal", "encoding", "dayfirst")  # the keys that say how a file is written


def _request(keys: DictConfig) -> "Request":
    from t4sr.results.follow_up import Request
    from t4sr.settings import as_list

    levels = list(keys.invert) if OmegaConf.is_list(keys.invert) else [] if keys.invert is None else [keys.invert]
    if not OmegaConf.is_dict(keys.at):
        raise ValueError("INFER.at holds the values of inputs by name, as in +INFER.at.T=300")
    return Request(as_list(keys.derive), levels, dict(keys.at), keys.readings).checked()


def _follow_up(result: "Result", request: "Request", folder: Path) -> None:
    from t4sr.results.follow_up import follow_up

    tables, text = follow_up(result.law, request)
    for name, table in tables.items():
        write_text(folder / name, as_csv(table))
    if tables:
        print(f"\n{text}\nSaved {' and '.join(tables)} in {folder}")


def _predict(result: "Result", keys: DictConfig, folder: Path) -> None:
    import pandas as pd

    from t4sr.tables.table import read_inputs

    known, path = result.law._columns, Path(keys.data_path)
    times, group = [known.names[j] for j in known.clocks], keys.group or (known.group_name if known.labels else None)
    options = {name: keys[name] for name in READING}
    inputs = read_inputs(path, known.names, times=times, units=known.units, group=group, **options)
    if keys.group and keys.group not in inputs:
        raise ValueError(f"unknown group column {keys.group!r} in {path}")
    whole = inputs.dropna(subset=known.names)
    labels = whole.get(group, path.name if path.name in known.labels else None)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        values = np.column_stack(result.predict(whole, True, labels)) if len(whole) else np.empty((0, 2))
    table = pd.concat([inputs, pd.DataFrame(values, whole.index, [f"predicted {result.target}", "std"])], axis=1)
    write_text(folder / "predictions.csv", as_csv(table))
    print(f"Predicted {table.iloc[:, -2].count()} of {len(table)} rows by {result.target} = {result.law!r}")
    print("".join(f"{remark.message}\n" for remark in remarks if remark.category is UserWarning), end="")
    print(f"Saved {folder / 'predictions.csv'}")


def _use_saved_result(keys: DictConfig, request: "Request", folder: Path) -> None:
    from t4sr import load_result

    made = {"predictions.csv": keys.data_path, DERIVED_FILE: request.expressions, INVERTED_FILE: request.levels}
    set_aside(folder, [name for name, wanted in made.items() if wanted])
    if not any(made.values()):
        raise ValueError("INFER.result_path needs INFER.data_path, the table to predict on, or INFER.derive or invert")
    result = load_result(keys.result_path)
    if hasattr(result, "simulate") and (keys.data_path or request.levels):
        raise ValueError(f"{keys.result_path} holds a system, which load_result(...).simulate runs from Python")
    if keys.data_path:
        _predict(result, keys, folder)
    _follow_up(result, request, folder)


def search_settings(keys: DictConfig, verbose: bool) -> "Settings":
    from t4sr.settings import Settings, as_list

    plain = {name: keys[name] for name in ("time_limit", "work_limit", "max_size", "n_jobs", "absolute_sigma")}
    plain |= {
        "template": keys.template,
        "dimensional_constants": keys.dimensional_constants,
        "constraints": as_list(keys.constraints),
    }
    operators = None if keys.operators is None else as_list(keys.operators)
    catalogue = str(Path(keys.catalogue).expanduser().resolve()) if isinstance(keys.catalogue, str) else keys.catalogue
    return Settings(operators=operators, guesses=as_list(keys.guesses), verbose=verbose, catalogue=catalogue, **plain)


def _save_and_print(result: "Result", folder: Path, before_the_prediction: str = "") -> None:
    """Neither a full disk nor a broken terminal loses the search."""
    try:
        result.save(folder / "result.json")
    finally:
        print(f"\n{result!r}\n\n{before_the_prediction}The prediction is: {result.law!r}", flush=True)


def _demo(cfg: DictConfig, settings: "Settings") -> "Result":
    from deploy.selection import model_to_infer_with
    from functions_vis import DEMO_LAW, demo_table
    from t4sr.discover import discover
    from t4sr.fitting.dataset import Dataset

    rows, folder = demo_table(cfg.seed), Path(cfg.output_dir)
    data = Dataset.of(rows[:, 1:], rows[:, 0])
    result = discover(data, lambda: model_to_infer_with(cfg), settings, cfg.seed, time.perf_counter())
    _save_and_print(result, folder, f"The ground truth is: {DEMO_LAW}\n")
    print(f"Saved {folder / 'result.json'}")
    return result


def stated_units(keys: DictConfig) -> dict[str, str | None]:
    if not OmegaConf.is_dict(keys.units):
        raise ValueError("INFER.units holds the units of columns by name, as in +INFER.units.length=m")
    return {str(name): unit if unit is None else str(unit) for name, unit in keys.units.items()}


def _read(keys: DictConfig, folder: Path) -> "Table":
    from t4sr import read_table
    from t4sr.settings import as_list
    from t4sr.tables.finding import find_files, names_several
    from t4sr.tables.runs import read_runs

    inputs, options = as_list(keys.inputs) or None, {name: keys[name] for name in ("uncertainty", "group", *READING)}
    if names_several(keys.data_path):
        return read_runs(find_files(keys.data_path, folder), keys.target, inputs, **options)
    return read_table(keys.data_path, keys.target, inputs, **options)


def _read_series(keys: DictConfig) -> tuple["Series", list[str]]:
    from t4sr.dynamics.series import time_series
    from t4sr.settings import as_list
    from t4sr.tables.series import read_series

    for key in ("target", "uncertainty", "absolute_sigma", "invert", "units", "constraints"):
        if keys[key] not in (None, False, {}):
            raise ValueError(f"INFER.{key} is for tables, and cannot be honoured with INFER.time")
    if not keys.data_path:
        raise ValueError("INFER.time needs INFER.data_path, the file that holds the time series")
    written = {name: keys[name] for name in READING}
    read = read_series(
        keys.data_path, str(keys.time), as_list(keys.states), as_list(keys.inputs), keys.group, **written
    )
    return time_series(read.t, read.states, read.runs, read.inputs, keys.order, keys.autonomous), read.notes


def _search(cfg: DictConfig, settings: "Settings") -> Any:
    from deploy.selection import model_to_infer_with

    folder = Path(cfg.output_dir)
    result: Any

    def prepare() -> "Model":
        folder.mkdir(parents=True, exist_ok=True)  # so that a folder that cannot be made fails before the search
        return model_to_infer_with(cfg)

    if cfg.INFER.time is not None:
        from t4sr.dynamics.discover import discover_system

        series, notes = _read_series(cfg.INFER)
        print("".join(f"{note}\n" for note in notes), end="")
        result = discover_system(series, prepare, settings, cfg.seed, time.perf_counter())
        result.notes = notes
    else:
        from t4sr.discover import discover_in_table

        table = _read(cfg.INFER, folder)
        print("".join(f"{note}\n" for note in table.notes), end="")
        result = discover_in_table(table, prepare, settings, cfg.seed, stated_units(cfg.INFER))
    _save_and_print(result, folder)
    *first, last = files = result._report_files()
    for name, text in files.items():
        write_text(folder / name, text)
    print(f"Saved result.json, {', '.join(first)} and {last} in {folder}")
    return result


def inference(cfg: DictConfig) -> None:
    keys, folder, request = cfg.INFER, Path(cfg.output_dir), _request(cfg.INFER)
    if keys.result_path:
        return _use_saved_result(keys, request, folder)
    set_aside(folder, [*RESULT_FILES, *(SIDE_FILES if (folder / "result.json").exists() else ())])
    settings = search_settings(keys, verbose=True)
    if keys.time is None and (keys.states or keys.order != 1 or not keys.autonomous):
        raise ValueError("INFER.states, order and autonomous need INFER.time, the column of times")
    result = _search(cfg, settings) if keys.data_path or keys.time is not None else _demo(cfg, settings)
    _follow_up(result, request, folder)
