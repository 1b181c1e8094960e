"""Imports Paddle quietly, with its fast matrix products switched on."""

import os
import warnings

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

# Left alone, MKL takes a path three times slower on AMD processors.
if get_host_cpu_name().startswith("znver") and get_host_cpu_features().get("avx2"):
    os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "No ccache found")
    import paddle
    from paddle import Tensor, nn

__all__ = ["Tensor", "nn", "paddle"]
