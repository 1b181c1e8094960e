"""Writes the models as static graphs, and runs those with `paddle.inference`."""
