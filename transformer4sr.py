"""Transformer4SR: `python transformer4sr.py mode=train|eval|export|infer|batch|app`; conf/ holds the keys.

Each mode imports what it needs, because Paddle and PaddleScience take seconds to load.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import numpy as np
from omegaconf import DictConfig, OmegaConf

from functions_infer import analysis_of, inference
from t4sr.network.requirements import require
from t4sr.runtime.launch import one_line_errors, run_command, spare_the_collector
from t4sr.runtime.outputs import MARK, Folder, saved_in

if TYPE_CHECKING:
    from functions_data import DataFuncs
    from t4sr.network.checkpoint import Checkpoint, Description

_TRAINING_FILES = [f"checkpoints/{name}" for name in ("latest.*", "latest-*", "best_model*", "epoch_*")]
_TRAINING_FILES += ["curves.png", "train.log", "config.yaml"]
_NOT_IN_A_BATCH = ["result_path", "resume_path", "device", "derive", "invert", "compare", "time"]
_NOT_IN_A_BATCH += ["ignore", "leave_out", "corrections"]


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
    data, folder = _training_data(cfg), Folder(cfg.output_dir)

    from functions_train import PaperTraining, StreamTraining, ppsci
    from t4sr.network.backend import paddle
    from t4sr.network.eager import new_network, set_weights

    start, state = _start_of_training(cfg)
    description = _describe_stream_model(cfg, start) if cfg.STREAM.use else describe_new_model(cfg, data)
    if start and not cfg.STREAM.use:
        description = start.description.for_training_like(description, start.source)
    resumes_here = start and Path(start.source).resolve() == folder.place("checkpoints/latest.resume").resolve()
    paddle.seed(cfg.seed)
    with paddle.utils.unique_name.guard():  # the optimizer's state is keyed by the numbering of layers
        network = new_network(description)
        if start:
            set_weights(network, start)
        if not (resumes_here or paddle.distributed.get_rank()):
            folder.set_aside(*_TRAINING_FILES)
            folder.write("config.yaml", f"# {MARK}\n{OmegaConf.to_yaml(cfg, resolve=True)}")
        if not (paddle.distributed.get_rank() or folder.place("train.log").exists()):
            folder.write("train.log", f"# {MARK}\n")  # the logger appends to it
        ppsci.utils.logger.init_logger("ppsci", str(folder.place("train.log")))
        training = (StreamTraining if cfg.STREAM.use else PaperTraining)(cfg, network, description, data)
        if state:
            training.resume(state)
        training.run()
    training.solver.eval()
    latest = folder.place("checkpoints/latest.pdparams")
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

    folder = Folder(cfg.output_dir)
    folder.set_aside("eval.csv", "eval.png")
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
    saved = [folder.write("eval.csv", table.to_csv(index=False)), folder.write("eval.png", plot_distances(table))]
    print(f"\n{saved_in(saved)}\n")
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


def batch(cfg: DictConfig) -> None:
    from t4sr.api.settings import as_list
    from t4sr.batch.jobs import Reading, find_tables
    from t4sr.batch.summary import Summary
    from t4sr.batch.task import Task, solve
    from t4sr.batch.workers import open_workers, solve_all
    from t4sr.network.checkpoint import read_checkpoint
    from t4sr.tables.finding import find_files
    from t4sr.tables.sheet import Writing

    keys, analysis, weights = cfg.INFER, analysis_of(cfg), cfg.INFER.pretrained_model_path
    for key in _NOT_IN_A_BATCH:
        if keys[key] not in (None, "cpu"):
            raise ValueError(f"INFER.{key}={keys[key]} cannot be honoured by mode=batch")
    if not keys.data_path:
        raise ValueError("mode=batch needs INFER.data_path: a folder, a pattern such as 'runs/*.csv', or a file")
    if cfg.BATCH.workers is not None:
        _require_positive(cfg, "BATCH.workers")
    targets, inputs = as_list(cfg.BATCH.targets or keys.target), as_list(keys.inputs) or None
    reading = Reading(
        targets, cfg.BATCH.group, inputs, keys.uncertainty, keys.group, Writing(**analysis.writing), keys.trials
    )
    if weights and "://" not in weights:
        weights = str(Path(weights).expanduser().resolve())  # a worker may have another working folder
    task = Task(
        analysis.settings(),
        cfg.seed,
        weights,
        read_checkpoint(weights).digest,
        cfg.MODEL.heads,
        dict(analysis.units),
    )
    files = find_files(keys.data_path)
    summary = Summary(Folder(cfg.output_dir, files.values()), task)
    with open_workers(cfg.BATCH.workers, cfg.BATCH.scheduler) as workers, summary.summarised():
        for job, outcome in solve_all(summary.unfinished(find_tables(files, reading)), partial(solve, task), workers):
            summary.record(job, outcome)


def app(cfg: DictConfig) -> None:
    from t4sr.app.serving import serve

    if stated := [key for key in analysis_of(cfg).stated if key != "seed"]:
        raise ValueError(f"INFER.{stated[0]} cannot be honoured by mode=app, whose page asks for the data and settings")
    serve(cfg.APP.port, cfg.APP.browser, cfg.APP.folder, Path(__file__).with_name("examples"))


@hydra.main(version_base=None, config_path="conf", config_name="transformer4sr")
def main(cfg: DictConfig) -> None:
    modes = {"train": train, "eval": evaluate, "export": export, "infer": inference, "batch": batch, "app": app}
    with one_line_errors():
        if cfg.mode not in modes:
            raise ValueError(f"unknown mode {cfg.mode!r}; choose from {', '.join(modes)}")
        if not isinstance(cfg.seed, int) or cfg.seed < 0:
            raise ValueError(f"seed must be a whole number of 0 or more, not {cfg.seed!r}")
        modes[cfg.mode](cfg)


if __name__ == "__main__":
    spare_the_collector()
    run_command(main)
