"""`mode=infer`: a search on a table, a time series or the demo; or the use of a saved result."""

import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig, OmegaConf

from t4sr.api.analysis import Analysis
from t4sr.runtime.launch import column_of
from t4sr.runtime.outputs import (
    COMPARED_FILE,
    DERIVED_FILE,
    INVERTED_FILE,
    PAPER_FILES,
    PREDICTED_FILE,
    RESULT_FILES,
    SIDE_FILES,
    WORKBOOK_FILE,
    Folder,
    as_csv,
    saved_in,
)
from t4sr.runtime.run import Run
from t4sr.runtime.terminal import cancelled_by

if TYPE_CHECKING:
    from t4sr.network.models import Model
    from t4sr.results.follow_up import Request
    from t4sr.results.result import Result

_NOT_FOR_SERIES: dict[str, Any] = {"invert": None, "readings": None, "at": {}}


def analysis_of(cfg: DictConfig) -> Analysis:
    keys: Any = OmegaConf.to_container(cfg.INFER, resolve=True)
    if not isinstance(keys["units"], dict):
        raise ValueError("INFER.units holds the units of columns by name, as in +INFER.units.length=m")
    keys["units"] = {column_of(str(name)): unit if unit is None else str(unit) for name, unit in keys["units"].items()}
    return Analysis(**{key: keys[key] for key in vars(Analysis()).keys() & keys}, seed=cfg.seed)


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


def _follow_up(result: "Result", request: "Request", folder: Folder) -> dict[str, Any]:
    from t4sr.results.follow_up import follow_up
    from t4sr.results.summary import aligned, printable

    tables, sections = follow_up(result, request)
    if saved := [folder.write(name, as_csv(table)) for name, table in tables.items()]:
        print("", *(printable(aligned(section)) for section in sections), saved_in(saved), sep="\n")
    return tables


def _predict(result: "Result", analysis: Analysis, folder: Folder) -> None:
    from t4sr.results.follow_up import predictions

    table, remarks = predictions(result, str(analysis.data_path), analysis.group, **analysis.writing)
    saved = folder.write(PREDICTED_FILE, as_csv(table))
    print(f"Predicted {table.iloc[:, -2].count()} of {len(table)} rows by {result.target} = {result.law!r}")
    print(*remarks, saved_in([saved]), sep="\n")


def _use_saved_result(keys: DictConfig, analysis: Analysis, request: "Request", folder: Folder) -> None:
    from t4sr import load_result

    made = {
        PREDICTED_FILE: keys.data_path,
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
        _predict(result, analysis, folder)
    _follow_up(result, request, folder)


def _save_and_print(result: "Result", folder: Folder) -> Path:
    """Neither a full disk nor a broken terminal loses the search."""
    try:
        return folder.write("result.json", result.to_json())
    finally:
        print(f"\n{result!r}\n", flush=True)


def _demo(cfg: DictConfig, analysis: Analysis, request: "Request", folder: Folder, run: Run) -> None:
    from deploy.selection import model_to_infer_with
    from functions_vis import DEMO_LAW, demo_table
    from t4sr.api.discover import discover
    from t4sr.data.dataset import Dataset

    rows, settings = demo_table(cfg.seed), analysis.settings(verbose=True)
    data = replace(Dataset.of(rows[:, 1:], rows[:, 0]), noise=settings.noise or "auto")
    result = discover(data, lambda: model_to_infer_with(cfg), settings, cfg.seed, time.perf_counter(), run)
    print(saved_in([_save_and_print(result, folder)]))
    _follow_up(result, request, folder)
    print(f"\nThe ground truth is: {DEMO_LAW}\nThe prediction is: {result.law!r}")


def _search(cfg: DictConfig, analysis: Analysis, request: "Request", folder: Folder, run: Run) -> None:
    from deploy.selection import model_to_infer_with
    from t4sr.results.report import report_files
    from t4sr.results.summary import printable
    from t4sr.results.workbook import as_workbook

    def prepare() -> "Model":
        folder.path.mkdir(parents=True, exist_ok=True)  # so that a folder that cannot be made fails before the search
        return model_to_infer_with(cfg)

    analysis.settings()  # a wrong key shows before a long file is read
    table = analysis.kept(analysis.read())
    print(printable([*table.notes, ""]), end="")
    result = analysis.fit(table, prepare, run, verbose=True)
    print(printable([*(note for note in result.notes if note not in table.notes), ""]), end="")
    first = _save_and_print(result, folder)
    print(saved_in([first, *(folder.write(name, content) for name, content in report_files(result).items())]))
    if tables := _follow_up(result, request, folder):
        folder.write(WORKBOOK_FILE, as_workbook(result, tables))


def inference(cfg: DictConfig) -> None:
    keys, analysis, request = cfg.INFER, analysis_of(cfg), _request(cfg.INFER)
    folder = Folder(cfg.output_dir, [keys.data_path, keys.doses, keys.result_path, keys.resume_path, request.unknowns])
    if keys.result_path:
        return _use_saved_result(keys, analysis, request, folder)
    for key, default in _NOT_FOR_SERIES.items():
        if keys.time is not None and keys[key] != default:
            raise ValueError(f"INFER.{key} is for tables, and cannot be honoured with INFER.time")
    folder.set_aside(*RESULT_FILES, *PAPER_FILES, *SIDE_FILES)
    with cancelled_by(signal.SIGTERM, run := Run()):  # a scheduler's warning leaves time to save the best so far
        (_search if keys.data_path or keys.time is not None else _demo)(cfg, analysis, request, folder, run)
