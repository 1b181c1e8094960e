import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
TINY = ["MODEL.d_model=16", "MODEL.num_layers_enc=1", "MODEL.num_layers_dec=1", "TRAIN.batch_size=32"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run(script, *overrides, cwd, launcher=(), succeeds=True):
    """Runs one of the case's scripts as a user does."""
    command = [sys.executable, *launcher, str(ROOT / script), *map(str, overrides)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment, timeout=400)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def config(*overrides):
    import hydra

    with hydra.initialize_config_dir(str(ROOT / "conf"), version_base=None):
        return hydra.compose("transformer4sr", list(map(str, overrides)))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    sizes = ["DATA_GENERATE.num_init_trials=400", "DATA_GENERATE.num_sampling_per_eq=6", "DATA_GENERATE.num_workers=1"]
    run("generate_datasets.py", *sizes, cwd=folder)
    return folder / "data_generated"
