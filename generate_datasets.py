"""Writes a training set by the paper's recipe: `python generate_datasets.py DATA_GENERATE.num_init_trials=2000`."""

from pathlib import Path

import hydra
from omegaconf import DictConfig, ListConfig

from t4sr.runtime.cores import usable_cores
from t4sr.runtime.launch import one_line_errors, run_command
from t4sr.synthesis.dataset import write_dataset
from t4sr.synthesis.recipe import Recipe


def generate(cfg: DictConfig) -> None:
    keys = {
        str(key): tuple(value) if isinstance(value, ListConfig) else value for key, value in cfg.DATA_GENERATE.items()
    }
    folder, workers = Path(cfg.DATA_GENERATE.data_path), cfg.DATA_GENERATE.num_workers or usable_cores()
    del keys["data_path"], keys["num_workers"]
    recipe = Recipe(cfg.seed, tuple(cfg.DATA.vocab_library), len(cfg.DATA.response_variable) - 1, **keys)  # type: ignore[arg-type]
    formulas, tables = write_dataset(folder, recipe, workers)
    print(f"Wrote {tables} tables of {formulas} formulas to {folder}")


@hydra.main(version_base=None, config_path="conf", config_name="transformer4sr")
def main(cfg: DictConfig) -> None:
    with one_line_errors():
        generate(cfg)


if __name__ == "__main__":
    run_command(main)
