"""The paper's model at its published size, beside ppsci's, and the generator's rate.

    OMP_NUM_THREADS=1 python benchmarks/paper_speed.py

Each model runs in a process of its own, as a user gets it. Neither may stop decoding early.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from omegaconf import OmegaConf

ARGUMENTS = (("input", "target_seq"), ("output",), 7, 20, 30, 256, 4, 4, 8, "relu", 0.25)
TRIALS = 10_000


def seconds(action, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def time_model(whose: str) -> None:
    if whose == "ppsci":
        from ppsci.arch import Transformer
    else:
        from t4sr.network import Transformer
    import paddle

    model, rng = Transformer(*ARGUMENTS), np.random.default_rng(0)
    tables, ids = (
        paddle.to_tensor(rng.random((32, 50, 7, 1)), "float32"),
        paddle.to_tensor(rng.integers(2, 20, (32, 31))),
    )
    optimizer = paddle.optimizer.Adam(1e-4, parameters=model.parameters())

    def step() -> None:
        logits = model({"input": tables, "target_seq": ids[:, :-1]})["output"]
        paddle.nn.functional.cross_entropy(logits, ids[:, 1:]).backward()
        optimizer.step()
        optimizer.clear_grad()

    training = seconds(step, 3)
    model.eval()
    print(seconds(lambda: model.decode_process(tables[:30], lambda _: False), 2), training)


def time_generator() -> None:
    from t4sr.synthesis.dataset import draw_formulas
    from t4sr.synthesis.recipe import Recipe

    config = OmegaConf.to_container(OmegaConf.load(Path(__file__).parent.parent / "conf" / "transformer4sr.yaml"))
    keys = {key: value for key, value in config["DATA_GENERATE"].items() if key not in ("data_path", "num_workers")}
    recipe = Recipe(0, tuple(config["DATA"]["vocab_library"]), 6, **keys | {"num_init_trials": TRIALS})
    for workers in sorted({1, os.cpu_count()}):
        rate = TRIALS / seconds(lambda workers=workers: draw_formulas(recipe, workers), 1)
        print(f"generator, {workers} workers: {rate:.0f} trials a second")


def main() -> None:
    runs = (subprocess.check_output([sys.executable, __file__, whose], text=True) for whose in ("ppsci", "ours"))
    theirs, ours = (map(float, printed.split()[-2:]) for printed in runs)
    for task, slow, fast in zip(("greedy decoding of 30 tables", "a training step on 32"), theirs, ours, strict=True):
        print(f"{task}: ppsci {slow:.2f} s, ours {fast:.2f} s, {slow / fast:.1f} times faster")
    time_generator()


if __name__ == "__main__":
    time_model(sys.argv[1]) if sys.argv[1:] else main()
