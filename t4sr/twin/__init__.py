"""The bundled kind of network on PyTorch, for GPU machines that have no Paddle. It only trains."""
