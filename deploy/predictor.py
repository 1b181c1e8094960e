"""Runs exported graphs with `paddle.inference`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from omegaconf import DictConfig

from deploy.manifest import Files
from t4sr.network.backend import ONE_THREAD_AT_A_TIME, paddle
from t4sr.network.checkpoint import Description
from t4sr.network.models import CompactModel, Model, PaperModel, batch_features
from t4sr.runtime.arrays import FloatArray, IntArray


class Predictor:
    def __init__(self, graph: Path, parameters: Path, settings: DictConfig, threads: int) -> None:
        config = paddle.inference.Config(str(graph), str(parameters))
        if paddle.get_device().startswith("gpu"):
            config.enable_use_gpu(settings.gpu_mem, settings.gpu_id)
        config.disable_onednn()  # with it, an empty cache loses an axis, and the loop is several times slower
        config.disable_glog_info()
        config.set_cpu_math_library_num_threads(threads)
        config.switch_ir_optim(settings.ir_optim)
        self.predictor = paddle.inference.create_predictor(config)
        self.inputs = [self.predictor.get_input_handle(name) for name in self.predictor.get_input_names()]

    def __call__(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        with ONE_THREAD_AT_A_TIME:
            for handle, array in zip(self.inputs, arrays, strict=True):
                handle.copy_from_cpu(np.ascontiguousarray(array))
            self.predictor.run()
            return [self.predictor.get_output_handle(name).copy_to_cpu() for name in self.predictor.get_output_names()]


class ExportedStepper:
    def __init__(self, encode: Predictor, step: Predictor, rows: int) -> None:
        self.encode, self.step, self.rows = encode, step, rows

    def start(self, tables: list[FloatArray]) -> Any:
        memory = self.encode(*batch_features(tables, self.rows))
        return memory, [part[:, :, :0] for part in memory]

    def advance(self, state: Any, parents: IntArray, tokens: IntArray, position: int) -> tuple[NDArray[Any], Any]:
        memory, cache = state
        logits, *cache = self.step(tokens, np.array([position]), *memory, *(part[parents] for part in cache))
        return logits, (memory, cache)


def load_export(files: Files, description: Description, settings: DictConfig) -> Model:
    if description.model == "compact":  # its products are too small for threads to help
        encode = Predictor(files.graph, files.parameters, settings, 1)
        step = Predictor(files.step_graph, files.step_parameters, settings, 1)
        return CompactModel(ExportedStepper(encode, step, description.rows))
    graph = Predictor(files.graph, files.parameters, settings, settings.num_cpu_threads)
    size = min(settings.batch_size, settings.max_batch_size)
    return PaperModel(
        description, lambda cells: np.vstack([graph(cells[i : i + size])[0] for i in range(0, len(cells), size)])
    )
