"""Whether each encoder reads its table: accuracy on unseen formulas after a short run, with true and shuffled tables.

    python generate_datasets.py DATA_GENERATE.num_init_trials=10000 DATA_GENERATE.num_sampling_per_eq=10
    python benchmarks/encoders.py mix [att mlp] [KEY=VALUE ...]

Shuffling gives each formula another's table, which leaves the model only the statistics of the formulas to go by.
"""

import sys
import tempfile
from pathlib import Path

import hydra
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SHORT_RUN = ["MODEL.d_model=32", "MODEL.num_layers_enc=1", "MODEL.num_layers_dec=1", "MODEL.dropout=0.0"]
SHORT_RUN += ["TRAIN.epochs=10", "TRAIN.batch_size=32", "TRAIN.lr_warmup=300", "TRAIN.lr_scheduler.learning_rate=0.5"]


def compare(encoder: str, overrides: list[str], folder: str) -> None:
    from functions_data import DataFuncs
    from functions_train import PaperTraining, paddle, ppsci
    from t4sr.network.eager import new_network
    from transformer4sr import describe_new_model

    with hydra.initialize_config_dir(str(ROOT / "conf"), version_base=None):
        cfg = hydra.compose(
            "transformer4sr", [*SHORT_RUN, f"MODEL.encoder={encoder}", f"output_dir={folder}", *overrides]
        )
    ppsci.utils.logger.init_logger("ppsci", None, "error")
    data = DataFuncs(cfg.DATA.data_path, cfg.DATA.vocab_library, cfg.DATA.seq_length_max, cfg.DATA.ratio, seed=cfg.seed)
    description = describe_new_model(cfg, data)
    paddle.seed(cfg.seed)
    training = PaperTraining(cfg, new_network(description), description, data)
    training.run()
    true = 1 - training.solver.eval()[0]
    data.values_val = np.random.default_rng(0).permutation(data.values_val)
    shuffled = 1 - PaperTraining(cfg, training.network, description, data).solver.eval()[0]
    print(f"{encoder}: token accuracy {true:.3f} with the true tables, {shuffled:.3f} with shuffled ones")


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    for name in (argument for argument in sys.argv[1:] if "=" not in argument):
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, [argument for argument in sys.argv[1:] if "=" in argument], scratch)
