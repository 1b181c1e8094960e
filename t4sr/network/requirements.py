"""Says what is missing where Paddle or PaddleScience is not installed. It imports neither."""

from importlib.util import find_spec

_NEEDS = {
    "paddle": "eval, exports and the paper's model need Paddle (pip install paddlepaddle), "
    "which exists up to Python 3.13, for Linux and Windows on x86-64 and for Apple silicon",
    "ppsci": "training and exporting need Paddle and PaddleScience (pip install paddlepaddle paddlesci), "
    "which exist up to Python 3.12, for Linux and Windows on x86-64 and for Apple silicon",
}


def require(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise ModuleNotFoundError(f"{_NEEDS[module]}", name=module)
