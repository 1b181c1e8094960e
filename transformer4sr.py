"""Transformer4SR: `python transformer4sr.py mode=train|eval|export|infer|batch`; conf/ holds the keys.

Each mode imports what it needs, because Paddle and PaddleScience take seconds to load.
"""

import time
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import numpy as np
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from t4sr.files import write_text
from t4sr.launch import one_line_errors, run_command, spare_the_collector
from t4sr.network.requirements import require
from t4sr.outputs import DERIVED_FILE, INVERTED_FILE, RESULT_FILES, SIDE_FILES, as_csv, drop_if_empty, set_aside

if TYPE_CHECKING:
    from functions_data import DataFuncs
    from t4sr.dynamics.series import Series
    from t4sr.network.checkpoint import Checkpoint, Description
    from t4sr.network.models import Model
    from t4sr.results.follow_up import Request
    from t4sr.results.result import Result
    from t4sr.settings import Settings
    from t4sr.tables.table import Table

_READING = ("sheet", "decimal", "encoding", "dayfirst")  # the keys that say how a file is written


def _require_positive(cfg: DictConfig, *keys: str) -> None:
    for key in keys:
        if not isinstance(value := OmegaConf.select(cfg, key), int) or value < 1:
            raise ValueError(f"{key} must be a whole number above 0, not {value!r}")


def describe_new_model(cfg: DictConfig, data: "DataFuncs") -> "Description":
    from t4sr.network.checkpoint import Description
    from t4sr.synthesis.dataset import stored_var_type

    _, rows, columns, _ = data.values_train.shape
    assumed = "both" if columns == 2 * len(cfg.DATA.response_variable) else cfg.DATA_GENERATE.var_type
    arguments = {str(key): list(value) if str(key).endswith("_keys") else value for key, value in cfg.MODEL.items()}
    arguments |= {"num_var_max": columns, "vocab_size": len(data.vocab_library) + 2, "seq_length": data.seq_length_max}
    return Description(
        "paper", arguments, rows, data.vocab_library, stored_var_type(Path(cfg.DATA.data_path)) or assumed
    )


def _start_of_training(cfg: DictConfig) -> tuple["Checkpoint | None", dict[str, Any] | None]:
    """The weights to start from, and the rest of the state of a run that is resumed."""
    from functions_train import read_resume_file
    from t4sr.network.checkpoint import read_checkpoint

    if cfg.TRAIN.checkpoint_path:
        return read_resume_file(cfg.TRAIN.checkpoint_path)
    if cfg.TRAIN.pretrained_model_path or (cfg.STREAM.use and not cfg.STREAM.from_scratch):
        return read_checkpoint(cfg.TRAIN.pretrained_model_path, cfg.MODEL.heads), None
    return None, None


def _describe_stream_model(cfg: DictConfig, start: "Checkpoint | None") -> "Description":
    from t4sr.network.checkpoint import COMPACT_SIZES, Description

    if start and start.description.model != "compact":
        raise ValueError(f"{start.source} holds the paper's model, which trains without a preset")
    sizes = {key: cfg.MODEL[key] for key in COMPACT_SIZES}
    return start.description if start else Description("compact", sizes, cfg.STREAM.rows)


def _training_data(cfg: DictConfig) -> Any:
    """A generated data set; or, for the stream, the families to mix into it."""
    _require_positive(cfg, "TRAIN.epochs", "TRAIN.batch_size", "TRAIN.micro_batch_size", "MODEL.d_model", "log_freq")
    if cfg.TRAIN.minutes is not None and not (isinstance(cfg.TRAIN.minutes, int | float) and cfg.TRAIN.minutes > 0):
        raise ValueError(f"TRAIN.minutes must be a positive number, not {cfg.TRAIN.minutes!r}")
    if not cfg.STREAM.use:
        if cfg.STREAM.formulas_path:
            raise ValueError("STREAM.formulas_path needs preset=finetune")
        from functions_data import DataFuncs

        if not 0 <= cfg.TRAIN.label_smoothing < 1 or not min(cfg.DATA.ratio[:2]) > 0:
            raise ValueError("TRAIN.label_smoothing must be from 0 to under 1, and DATA.ratio must give val a share")
        return DataFuncs(
            cfg.DATA.data_path, cfg.DATA.vocab_library, cfg.DATA.seq_length_max, cfg.DATA.ratio, seed=cfg.seed
        )
    from t4sr.network.features import ROWS
    from t4sr.synthesis.families import read_families

    _require_positive(cfg, "TRAIN.iters_per_epoch", "STREAM.validation_size", "STREAM.rows")
    if not (isinstance(cfg.STREAM.share, int | float) and 0 <= cfg.STREAM.share <= 1) or cfg.STREAM.rows > ROWS:
        raise ValueError(f"STREAM.share must be from 0 to 1, and STREAM.rows at most {ROWS}")
    if cfg.STREAM.formulas_path == "":
        raise ValueError("preset=finetune needs STREAM.formulas_path, a file of formulas with their ranges")
    return read_families(cfg.STREAM.formulas_path) if cfg.STREAM.formulas_path else []


def train(cfg: DictConfig) -> None:
    require("ppsci", "paddle")
    data, folder = _training_data(cfg), Path(cfg.output_dir)

    from functions_train import PaperTraining, StreamTraining, ppsci
    from t4sr.network.backend import paddle
    from t4sr.network.eager import new_network, set_weights

    start, state = _start_of_training(cfg)
    description = _describe_stream_model(cfg, start) if cfg.STREAM.use else describe_new_model(cfg, data)
    if start and not cfg.STREAM.use:
        description = start.description.for_training_like(description, start.source)
    resumes_here = start and Path(start.source).resolve() == (folder / "checkpoints" / "latest.resume").resolve()
    paddle.seed(cfg.seed)
    with paddle.utils.unique_name.guard():  # the optimizer's state is keyed by the numbering of layers
        network = new_network(description)
        if start:
            set_weights(network, start)
        if not (resumes_here or paddle.distributed.get_rank()):
            set_aside(folder, ["checkpoints", "curves.png", "train.log", "config.yaml"])
            write_text(folder / "config.yaml", OmegaConf.to_yaml(cfg, resolve=True))
        ppsci.utils.logger.init_logger("ppsci", str(folder / "train.log"))
        training = (StreamTraining if cfg.STREAM.use else PaperTraining)(cfg, network, description, data)
        if state:
            training.resume(state)
        training.run()
    training.solver.eval()
    latest = folder / "checkpoints" / "latest.pdparams"
    print(f"The weights are in {latest}" if latest.exists() else "That run was complete; raise TRAIN.epochs to go on.")


def evaluate(cfg: DictConfig) -> None:
    import pandas as pd

    from functions_data import SRSD_SETS, SRSDDataFuncs
    from functions_vis import VisualizeFuncs, plot_distances
    from t4sr.network.checkpoint import read_checkpoint
    from t4sr.network.decoding import MAX_TOKENS
    from t4sr.network.eager import load_model
    from t4sr.network.models import shared_ids
    from utils import compute_norm_zss_dist

    folder = Path(cfg.output_dir)
    set_aside(folder, ["eval.csv", "eval.png"])
    _require_positive(cfg, "EVAL.num_repeat", "DATA.sampling_times")
    checkpoint = read_checkpoint(cfg.EVAL.pretrained_model_path, cfg.MODEL.heads)
    model, description, paths = load_model(checkpoint), checkpoint.description, cfg.DATA.data_path_srsd
    paths = [paths] if isinstance(paths, str) else list(paths)
    drawn = not any(Path(path).exists() for path in paths)
    print(f"Model: {checkpoint.title}")
    if drawn:
        print(
            f"No SRSD folder at {', '.join(paths)}: drawing the easy, medium and hard sets from the list of problems."
        )
    columns, length = ["y"] * (1 + model.max_inputs), description.arguments.get("seq_length", MAX_TOKENS)
    shape, scores, shown = (cfg.DATA.sampling_times, columns, description.vocabulary, length), [], []
    for source in SRSD_SETS if drawn else paths:
        data, distances = SRSDDataFuncs([source], *shape, seed=cfg.seed, drawn=drawn), []
        print(f"\nSRSD {source}")
        targets = shared_ids(description)[data.targets_test]
        for problem, target in zip(data.problems, targets, strict=True):
            predictions = model.greedy([data.draw(problem) for _ in range(cfg.EVAL.num_repeat)])
            own = np.array([compute_norm_zss_dist(ids, target) for ids in predictions])
            print(
                f"{problem.name} => {own.mean():.3f} +- {own.std():.3f} | {own.min():.3f} ~ {own.max():.3f}", flush=True
            )
            distances.append(own)
            scores.append((source, problem.name, own.mean(), own.std(), own.min(), own.max(), ""))
        for name, reason in data.skipped.items():
            print(f"Skipped {name}: {reason}")
            scores.append((source, name, np.nan, np.nan, np.nan, np.nan, reason))
        if not distances:
            raise ValueError(f"no problem of {source} can be scored")
        print(f"=> Mean ZSS distance: {np.mean(distances):.3f} +- {np.std(np.mean(distances, axis=1)):.3f}")
        print(f"=> Hit rate: {sum(own.min() == 0 for own in distances)}/{len(distances)}")
        shown.append((targets, data.values_test))
    table = pd.DataFrame(scores, columns=["set", "problem", "mean", "std", "min", "max", "skipped"])
    write_text(folder / "eval.csv", table.to_csv(index=False))
    plot_distances(table, folder / "eval.png")
    print(f"\nSaved eval.csv and eval.png in {folder}\n")
    VisualizeFuncs(model).visualize_valid_data(*shown[0], 10)
    VisualizeFuncs(model).visualize_demo()


def export(cfg: DictConfig) -> None:
    require("ppsci", "paddle")

    from deploy.export import export_graphs
    from deploy.selection import check_keys
    from t4sr.network.backend import choose_device
    from t4sr.network.checkpoint import read_checkpoint

    check_keys(cfg.INFER)
    choose_device(cfg.INFER.device, cfg.INFER.gpu_id)
    checkpoint = read_checkpoint(cfg.INFER.pretrained_model_path, cfg.MODEL.heads)
    files = export_graphs(checkpoint, Path(cfg.INFER.export_path))
    print(f"Exported {checkpoint.title} to {', '.join(map(str, files))}")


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
    options = {name: keys[name] for name in _READING}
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


def _search_settings(keys: DictConfig, verbose: bool) -> "Settings":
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


def _units(keys: DictConfig) -> dict[str, str | None]:
    if not OmegaConf.is_dict(keys.units):
        raise ValueError("INFER.units holds the units of columns by name, as in +INFER.units.length=m")
    return {str(name): unit if unit is None else str(unit) for name, unit in keys.units.items()}


def _read(keys: DictConfig, folder: Path) -> "Table":
    from t4sr import read_table
    from t4sr.settings import as_list
    from t4sr.tables.finding import find_files, names_several
    from t4sr.tables.runs import read_runs

    inputs, options = as_list(keys.inputs) or None, {name: keys[name] for name in ("uncertainty", "group", *_READING)}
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
    written = {name: keys[name] for name in _READING}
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
        result = discover_in_table(table, prepare, settings, cfg.seed, _units(cfg.INFER))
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
    settings = _search_settings(keys, verbose=True)
    if keys.time is None and (keys.states or keys.order != 1 or not keys.autonomous):
        raise ValueError("INFER.states, order and autonomous need INFER.time, the column of times")
    result = _search(cfg, settings) if keys.data_path or keys.time is not None else _demo(cfg, settings)
    _follow_up(result, request, folder)


def batch(cfg: DictConfig) -> None:
    from t4sr.batch.jobs import Reading, find_tables
    from t4sr.batch.summary import Summary
    from t4sr.batch.task import Task, solve
    from t4sr.batch.workers import open_workers, solve_all
    from t4sr.network.checkpoint import read_checkpoint
    from t4sr.settings import as_list
    from t4sr.tables.finding import find_files

    keys, weights = cfg.INFER, cfg.INFER.pretrained_model_path
    for key in ("result_path", "device", "derive", "invert", "time"):
        if keys[key] not in (None, "cpu"):
            raise ValueError(f"INFER.{key}={keys[key]} cannot be honoured by mode=batch")
    if not keys.data_path:
        raise ValueError("mode=batch needs INFER.data_path: a folder, a pattern such as 'runs/*.csv', or a file")
    if cfg.BATCH.workers is not None:
        _require_positive(cfg, "BATCH.workers")
    targets, inputs = as_list(cfg.BATCH.targets or keys.target), as_list(keys.inputs) or None
    written = {name: keys[name] for name in _READING}
    reading = Reading(targets, cfg.BATCH.group, inputs, keys.uncertainty, runs=keys.group, **written)
    if weights and "://" not in weights:
        weights = str(Path(weights).expanduser().resolve())  # a worker may have another working folder
    task = Task(
        _search_settings(keys, verbose=False),
        cfg.seed,
        weights,
        read_checkpoint(weights).digest,
        cfg.MODEL.heads,
        _units(keys),
    )
    files, summary = find_files(keys.data_path, Path(cfg.output_dir)), Summary(Path(cfg.output_dir), task)
    with open_workers(cfg.BATCH.workers, cfg.BATCH.scheduler) as workers, summary.summarised():
        for job, outcome in solve_all(summary.unfinished(find_tables(files, reading)), partial(solve, task), workers):
            summary.record(job, outcome)


@hydra.main(version_base=None, config_path="conf", config_name="transformer4sr")
def main(cfg: DictConfig) -> None:
    modes = {"train": train, "eval": evaluate, "export": export, "infer": inference, "batch": batch}
    drop_if_empty(Path(HydraConfig.get().run.dir))
    with one_line_errors():
        if cfg.mode not in modes:
            raise ValueError(f"unknown mode {cfg.mode!r}; choose from {', '.join(modes)}")
        if not isinstance(cfg.seed, int) or cfg.seed < 0:
            raise ValueError(f"seed must be a whole number of 0 or more, not {cfg.seed!r}")
        modes[cfg.mode](cfg)


if __name__ == "__main__":
    spare_the_collector()
    run_command(main)
