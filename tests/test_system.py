"""Files, cores and the cache of compiled code."""

import _pyio
import io
import os
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import run_python

from t4sr.runtime.code_cache import Progress
from t4sr.runtime.files import write_file
from t4sr.runtime.fingerprint import fingerprint

SOURCES = {
    "__init__.py": "",
    "settings.py": "import numpy as np\nSCALE = 2.0\nTABLE = np.zeros(2000)\nSHIFT = 1.0\nUNUSED = 5\n",
    "helpers.py": """
from typing import NamedTuple
from t4sr.runtime.compiled import inner
from toy import settings
from toy.settings import SCALE, TABLE

class Pair(NamedTuple):
    first: float
    second: float

def adding(amount):
    return inner(lambda x: x + amount)

add = adding(0.0)

@inner
def scaled(x):
    return add(SCALE * x) + TABLE[1000] + settings.SHIFT
""",
    "entry.py": """
from t4sr.runtime.compiled import compiled
from toy import helpers

@compiled
def entry(pair):
    return helpers.scaled(pair.first)
""",
}


@pytest.fixture
def toy(tmp_path):
    """A package whose one entry point gives 7."""
    (tmp_path / "toy").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path


def call(toy):
    """The entry point's value in a new process, and what that process had to say."""
    code = "from toy.entry import *; print(entry(helpers.Pair(3.0, 4.0)))"
    done = run_python(code, cwd=toy, NUMBA_CACHE_DIR=str(toy / "cache"), PYTHONDONTWRITEBYTECODE="1")
    return float(done.stdout), done.stderr


def edit(toy, name, old, new):
    path = toy / "toy" / name
    path.write_text(path.read_text().replace(old, new))


def test_the_cache_follows_all_that_is_compiled_in_and_nothing_else(toy):
    assert call(toy)[0] == 7
    edit(toy, "settings.py", "UNUSED = 5", "UNUSED = 6")
    edit(toy, "helpers.py", "@inner", "# a comment\n@inner")
    assert call(toy) == (7, "")
    for name, old, new, value in [
        ("settings.py", "SCALE = 2.0", "SCALE = 3.0", 10),
        ("settings.py", "SHIFT = 1.0", "SHIFT = 2.0", 11),
        ("settings.py", "UNUSED = 6", "TABLE[1000] = 1", 12),
        ("helpers.py", "adding(0.0)", "adding(1.0)", 13),
        ("helpers.py", "first: float\n    second: float", "second: float\n    first: float", 16),
        ("helpers.py", "x + amount", "x - amount", 14),
    ]:
        edit(toy, name, old, new)
        assert call(toy)[0] == value, new


def test_a_function_that_calls_itself_has_a_fingerprint_that_follows_its_constants():
    def counting(step):
        def count(n):
            return step + count(n - 1) if n else 0

        return count

    assert fingerprint(counting(1)) == fingerprint(counting(1)) != fingerprint(counting(np.float32(1)))


def test_the_search_compiles_nothing_in_a_second_process():
    code = "from t4sr.network.loading import bundled_model; from t4sr.api.warm_up import warm_up\n"
    code += "bundled_model(), warm_up()"
    run_python(code, PYTHONHASHSEED="1")
    assert "compiling" not in run_python(code, PYTHONHASHSEED="2").stderr


def test_a_second_process_shares_the_compiling_only_when_there_is_some(toy):
    (toy / "toy" / "other.py").write_text("def mark():\n    open('marked', 'a').write('x')\n")
    code = "from t4sr.runtime import second_core; from toy.entry import *; second_core.usable_cores = lambda: 2\n"
    code += "with second_core.compiling_beside('toy.other:mark', 'toy.missing:name'): entry(helpers.Pair(3.0, 4.0))"
    for _ in range(2):
        run_python(code, cwd=toy, NUMBA_CACHE_DIR=str(toy / "cache"))
        assert (toy / "marked").read_text() == "x"


def test_the_run_that_compiles_gives_the_digits_of_later_ones(tmp_path):
    code = """
import numpy as np, t4sr
x = np.random.default_rng(0).uniform(0.1, 3, (400, 1))
result = t4sr.SymbolicRegressor(work_limit=0.2, random_state=0).fit(x, np.tanh(x * np.exp(np.sin(x)))[:, 0]).result_
print([law.rmse for law in result.front])
"""
    first, second = (run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "compiling" in first.stderr and "compiling" not in second.stderr and first.stdout == second.stdout


def test_a_damaged_cache_is_rebuilt(toy):
    call(toy)
    (path,) = (toy / "cache" / "t4sr").iterdir()
    good = path.read_bytes()
    for damaged in (b"", good[:-100], good[:2000] + bytes(2000) + good[4000:]):
        path.write_bytes(damaged)
        value, said = call(toy)
        assert value == 7 and "compiling" in said
    assert call(toy) == (7, "")


def test_a_cache_that_cannot_be_written_is_no_error(toy):
    (toy / "cache").touch()  # no folder can be made under a file, not even by root
    value, said = call(toy)
    assert value == 7 and "cannot keep compiled code" in said


def test_csv_files_have_single_line_ends_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "linesep", "\r\n")
    monkeypatch.setattr(io, "open", _pyio.open)  # which translates line ends by `os.linesep`
    write_file(tmp_path / "table.csv", pd.DataFrame({"x": [1]}).to_csv(index=False))
    assert (tmp_path / "table.csv").read_bytes() == b"x\r\n1\r\n"


def test_a_file_name_that_is_not_unicode_can_be_written_down(tmp_path):
    write_file(tmp_path / "summary.csv", b"\xb5m.csv".decode(errors="surrogateescape"))
    assert (tmp_path / "summary.csv").read_text() == r"\udcb5m.csv"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a system with affinity masks")
def test_only_the_cores_that_may_be_used_are_counted():
    code = "import os; from t4sr.runtime.cores import usable_cores\n"
    code += "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(usable_cores())"
    assert run_python(code).stdout == "1\n"


def test_a_terminal_shows_what_is_being_compiled(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = Progress()
    for step in (lambda: progress.begin("screen"), lambda: progress.begin("tape"), progress.end, progress.end):
        step()
    *_, last, blank = filter(None, capsys.readouterr().err.split("\r"))
    assert last.strip() == "compiling screen; 1 done" and not blank.strip()
