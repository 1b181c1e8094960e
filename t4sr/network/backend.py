"""Imports Paddle quietly, with its fast matrix products switched on."""

import os
import threading
import warnings
from types import ModuleType

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

from t4sr.network.requirements import require

require("paddle")

# Left alone, MKL takes a path three times slower on AMD processors.
if get_host_cpu_name().startswith("znver") and get_host_cpu_features().get("avx2"):
    os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")

os.environ.setdefault("GLOG_minloglevel", "2")  # its C++ warnings are addressed to its developers

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "No ccache found")
    import paddle
    from paddle import Tensor, nn

#: Held by whoever calls a network during a search: a Paddle layer or predictor may not be shared between threads.
ONE_THREAD_AT_A_TIME = threading.Lock()

__all__ = ["ONE_THREAD_AT_A_TIME", "Tensor", "choose_device", "nn", "paddle", "ppsci_package"]


def ppsci_package() -> ModuleType:
    """PaddleScience takes seconds to import, so only the modes that use its Solver ask for it."""
    require("ppsci")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import ppsci
    return ppsci


def choose_device(name: str | None = None, gpu_id: int = 0) -> str:
    """Makes "cpu" or "gpu" Paddle's device; by default the GPU, if Paddle has one."""
    present = ["cpu", "gpu"] if paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() else ["cpu"]
    if name not in (None, *present):
        raise ValueError(
            f"INFER.device={name} cannot be honoured: this build of Paddle has only {' and '.join(present)}"
        )
    name = name or present[-1]
    paddle.set_device(f"gpu:{gpu_id}" if name == "gpu" else name)
    return name
