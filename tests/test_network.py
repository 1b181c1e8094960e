"""The bundled network as the search runs it, and files of weights. None of it needs Paddle."""

import threading
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from conftest import FIXTURES, run_python

from t4sr.expression.formula import complete_length
from t4sr.network import decoding
from t4sr.network.checkpoint import read_checkpoint, write_checkpoint
from t4sr.network.loading import bundled_model, load_for_search

TINY_WEIGHTS = FIXTURES / "compact_format_1.safetensors"


@pytest.mark.parametrize("name", ["narrow", "wide"])
def test_format_1_gives_the_logits_of_an_independent_pytorch_network(name):
    fixture, stepper = np.load(FIXTURES / "pytorch_logits.npz"), load_for_search(read_checkpoint(TINY_WEIGHTS)).stepper
    state = stepper.start([fixture[f"{name}_table"]])
    for position, (token, expected) in enumerate(zip(fixture["tokens"], fixture[f"{name}_logits"], strict=True)):
        logits, state = stepper.advance(state, np.array([0]), np.array([token]), position)
        np.testing.assert_allclose(logits[0], expected, atol=1e-4)


def test_samples_are_distinct_complete_and_within_the_columns(rng):
    samples = decoding.sample(bundled_model().stepper, rng.uniform(0.5, 2, (60, 3)), 100, rng)
    assert len({ids.tobytes() for ids, _ in samples}) == len(samples) > 20
    for ids, sizes in samples:
        assert complete_length(ids.tolist()) == len(ids) and len(sizes) == (ids == 13).sum()
        assert not np.isin(ids, [0, 1, *range(16, 22)]).any()


def test_the_network_alone_proposes_a_simple_law_with_its_constant(rng):
    X = 10 ** rng.uniform(-1, 1, (100, 2))
    proposals = bundled_model().propose(np.column_stack([3 * X[:, 0] / X[:, 1] ** 2, X]), 16, rng)
    right = [p.constants[0] for p in proposals if p.words()[:-1] == ["mul", "x1", "mul", "inv", "sq", "x2"]]
    assert 2 < right[0] < 4.5


@pytest.mark.parametrize("source", [FIXTURES / "run_format_1" / "latest.pdparams", None])
def test_truncated_weights_are_named(source, tmp_path):
    with open(read_checkpoint(source).source, "rb") as file:
        (tmp_path / "cut").write_bytes(file.read()[:-500])
    with pytest.raises(ValueError, match="damaged"):
        read_checkpoint(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"token_head.bias": None}, "token_head.bias is missing"),
        ({"spare": np.ones(2)}, "spare is extra"),
        ({"token_head.bias": np.ones(3)}, r"shape \[3\] instead of \[29\]"),
        ({"token_head.bias": np.full(29, np.nan)}, "holds NaN"),
    ],
)
def test_weights_that_do_not_fit_are_named(change, message):
    checkpoint = read_checkpoint(TINY_WEIGHTS)
    weights = {name: value for name, value in (checkpoint.weights | change).items() if value is not None}
    with pytest.raises(ValueError, match=message):
        load_for_search(replace(checkpoint, weights=weights))


@pytest.mark.parametrize(
    ("fields", "sizes"),
    [({"model": "other"}, {}), ({"rows": 999}, {}), ({}, {"heads": 0}), ({}, {"heads": 7}), ({}, {"depth": 1})],
)
def test_a_damaged_description_is_named(fields, sizes, tmp_path):
    checkpoint = read_checkpoint(TINY_WEIGHTS)
    description = replace(checkpoint.description, arguments=checkpoint.description.arguments | sizes, **fields)
    write_checkpoint(tmp_path / "odd.safetensors", description, checkpoint.weights)
    with pytest.raises(ValueError, match="odd.safetensors"):
        load_for_search(read_checkpoint(tmp_path / "odd.safetensors"))


def test_reading_small_weights_takes_little_memory():
    tracemalloc.start()
    try:
        read_checkpoint(TINY_WEIGHTS)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_weights_over_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("t4sr.network.checkpoint.MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_checkpoint(TINY_WEIGHTS)


@contextmanager
def serving(handler, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_weights_come_from_a_url(monkeypatch):
    with serving(partial(SimpleHTTPRequestHandler, directory=FIXTURES), monkeypatch) as url:
        assert read_checkpoint(f"{url}/{TINY_WEIGHTS.name}").digest == read_checkpoint(TINY_WEIGHTS).digest
        with pytest.raises(OSError, match="cannot get the weights.*404"):
            read_checkpoint(f"{url}/absent.pdparams")


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n" + TINY_WEIGHTS.read_bytes()[:100],
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\nabc",
        b"HTTP/1.1 200 OK\r\n\r\n<html>Please sign in</html>",
        b"no reply of HTTP\r\n",
    ],
    ids=["cut short", "cut in a chunk", "a web page", "not HTTP"],
)
def test_a_damaged_download_is_named(reply, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(reply)

    with serving(Handler, monkeypatch) as url, pytest.raises((OSError, ValueError), match=f"the weights {url}"):
        read_checkpoint(url)


def test_a_fit_leaves_the_host_as_it_was():
    run_python("""
import logging, os, signal, sys
import numpy as np, sklearn.base  # scikit-learn sets variables of its own for OpenMP

def state():
    root, handlers = logging.getLogger(), {number: signal.getsignal(number) for number in signal.valid_signals()}
    return handlers, root.level, list(root.handlers), logging.getLoggerClass(), dict(os.environ)

received = []
signal.signal(signal.SIGTERM, lambda number, frame: received.append(number))
before = state()

from t4sr import SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 2, (30, 2))
SymbolicRegressor(work_limit=0.5, n_jobs=2, random_state=0).fit(X, X[:, 0] / X[:, 1])
assert state() == before and "paddle" not in sys.modules
signal.raise_signal(signal.SIGTERM)  # a handler set from C would not show in `getsignal`
assert received
""")
