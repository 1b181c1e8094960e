import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import t4sr

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
CASES = FIXTURES / "cases"
TINY = ["MODEL.d_model=16", "MODEL.num_layers_enc=1", "MODEL.num_layers_dec=1", "TRAIN.batch_size=32"]

#: The case's scripts and modules: in the installed wheel if that is what is under test, else in the checkout.
CASE = ROOT if (ROOT / "t4sr").is_dir() else Path(t4sr.__file__).parent / "case"
sys.path.insert(0, str(CASE))

needs_paddle = pytest.mark.skipif(not find_spec("paddle"), reason="needs Paddle")
needs_paddlescience = pytest.mark.skipif(not find_spec("ppsci"), reason="needs Paddle and PaddleScience")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def search(X, y=None, groups=None, work_limit=1, **options):
    return t4sr.SymbolicRegressor(work_limit=work_limit, random_state=0, **options).fit(X, y, groups=groups).result_


def run(script, *overrides, cwd, launcher=(), succeeds=True):
    """Runs one of the case's scripts as a user does."""
    command = [sys.executable, *launcher, str(CASE / script), *map(str, overrides)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment, timeout=400)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def run_python(code, *arguments, cwd=ROOT, succeeds=True, **environment):
    """For what shows only in a fresh process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(CASE), str(ROOT)])} | environment
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment, timeout=400)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def wait_until(condition):
    """The limit only keeps a failure from hanging."""
    for _ in range(4000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("what was waited for never happened")


def config(*overrides):
    import hydra

    with hydra.initialize_config_dir(str(CASE / "conf"), version_base=None):
        return hydra.compose("transformer4sr", list(map(str, overrides)))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    sizes = ["DATA_GENERATE.num_init_trials=400", "DATA_GENERATE.num_sampling_per_eq=6", "DATA_GENERATE.num_workers=1"]
    run("generate_datasets.py", *sizes, cwd=folder)
    return folder / "data_generated"
