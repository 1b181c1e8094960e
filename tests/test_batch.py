import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from conftest import CASE, config, run, wait_until
from distributed import LocalCluster

import transformer4sr
from t4sr import load_result
from t4sr.batch.jobs import Job, Name
from t4sr.batch.summary import Summary
from t4sr.batch.workers import open_workers, solve_all


def write_tables(folder, count, rng):
    """Table n holds y = (n + 2)*a/b."""
    folder.mkdir()
    for n in range(count):
        a, b = rng.uniform(1, 5, (2, 20))
        pd.DataFrame({"a": a, "b": b, "y": (n + 2) * a / b}).to_csv(folder / f"t{n}.csv", index=False)


def batch(source, out, *overrides):
    keys = [f"INFER.data_path='{source}'", f"output_dir={out}", "INFER.work_limit=1", "BATCH.workers=1", *overrides]
    transformer4sr.batch(config(*keys))
    return pd.read_csv(out / "summary.csv")


def test_a_bad_table_is_reported_and_a_rerun_does_only_what_changed(tmp_path, rng, capsys):
    data, out = tmp_path / "data", tmp_path / "data" / "out"
    write_tables(data, 3, rng)
    (data / "bad.csv").write_text("a,y\n1,2\n")
    with pytest.raises(ValueError, match="1 of 4 tables have no result"):
        batch(data, out)
    first = pd.read_csv(out / "summary.csv")
    assert "too few rows" in first["error"][0] and first["formula"][1:].tolist() == [f"y = {n}*a/b" for n in (2, 3, 4)]

    (data / "bad.csv").unlink()
    table = pd.read_csv(data / "t1.csv")
    table.assign(y=table["a"] * table["b"]).to_csv(data / "t1.csv", index=False)
    assert batch(data / "**" / "*.csv", out)["formula"].tolist() == ["y = 2*a/b", "y = a*b", "y = 4*a/b"]
    assert "3 results, 2 of them from an earlier run" in capsys.readouterr().out
    assert repr(load_result(out / first["folder"][2] / "previous" / "1" / "result.json").law) == "3*a/b"
    batch(data, out, "INFER.max_size=30")
    assert "3 results, 0 of them" in capsys.readouterr().out


@pytest.mark.parametrize(("suffix", "labels"), [("csv", ["=5 keV", "../up"]), ("xlsx", [0.5, 3])])
def test_targets_and_groups(suffix, labels, tmp_path, rng):
    x, k = rng.uniform(1, 5, 24), np.tile([2, 3], 12)
    table = pd.DataFrame({"kind": labels * 12, "x": x, "u": k * x, "v": k / x})
    table.loc[0, "v"] = np.nan
    getattr(table, "to_csv" if suffix == "csv" else "to_excel")(tmp_path / f"all.{suffix}", index=False)
    summary = batch(tmp_path / f"all.{suffix}", tmp_path / "out", "BATCH.targets=[u,v]", "BATCH.group=kind")
    assert summary["formula"].tolist() == ["u = 2*x", "u = 3*x", "v = 2/x", "v = 3/x"]
    assert summary["rows"].tolist() == [12, 12, 11, 12] and len(list((tmp_path / "out" / "tables").iterdir())) == 4
    assert summary["group"][:2].tolist() == (["'=5 keV", "../up"] if suffix == "csv" else labels)


def test_the_command_on_two_processes(tmp_path, rng):
    write_tables(tmp_path / "my data", 3, rng)
    keys = [
        "mode=batch",
        "INFER.data_path=my data/t[01].csv",
        "BATCH.workers=2",
        "INFER.work_limit=1",
        "output_dir=out",
    ]
    assert "t1.csv: y = 3*a/b" in run("transformer4sr.py", *keys, cwd=tmp_path).stdout
    assert len(list(tmp_path.glob("out/tables/*/report.html"))) == 2


def outcomes(solve, workers, count):
    """Numbers stand in for the tables."""
    return {job.table: said for job, said in solve_all((Job(Name(str(n)), n) for n in range(count)), solve, workers)}


def dask_cluster(count, **options):
    return LocalCluster(
        n_workers=count, host="127.0.0.1", dashboard_address=None, threads_per_worker=1, memory_limit=0, **options
    )


@pytest.mark.parametrize("count", [1, 2])
def test_a_table_that_kills_its_process_fails_alone(count):
    with open_workers(count, None) as workers:
        said = outcomes(lambda n: os._exit(1) if n == 3 else "done", workers, 12)
    assert "died" in said.pop(3) and list(said.values()) == ["done"] * 11


def test_one_dask_worker_does_the_work_and_its_errors_are_reported():
    def solve(n):
        class Unreadable:
            def __reduce__(self):
                return int, ("no number",)

        if n == 1:
            raise ModuleNotFoundError("No module named 't4sr'")
        if n == 2:
            os._exit(1)
        return Unreadable() if n == 3 else os.getpid()

    with (
        dask_cluster(1, scheduler_kwargs={"allowed_failures": 0}) as cluster,
        open_workers(None, cluster.scheduler_address) as workers,
    ):
        said = outcomes(solve, workers, 5)
    assert said[1] == "No module named 't4sr'" and "died" in said[2] and "no number" in said[3]
    assert all(isinstance(said[n], int) and said[n] != os.getpid() for n in (0, 4))


def test_losing_the_dask_scheduler_ends_the_batch():
    with dask_cluster(0) as cluster, open_workers(None, cluster.scheduler_address) as workers:

        def jobs():
            yield Job(Name("submitted, and never run"), 0)
            cluster.close()

        with pytest.raises(OSError):
            list(solve_all(jobs(), str, workers))


@pytest.fixture
def endless_batch(tmp_path, rng):
    """The command and its child processes, with one table done and others that would take an hour each."""
    write_tables(tmp_path / "data", 1, rng)
    for name in "uvw":
        x = rng.uniform(0, 1, (300, 3))
        y = np.sin(1e3 * x[:, 0]) ** 3 % 0.3 + np.floor(7 * x[:, 1]) * x[:, 2]
        pd.DataFrame(x, columns=list("abc")).assign(y=y).to_csv(tmp_path / "data" / f"{name}.csv", index=False)
    keys = ["mode=batch", "INFER.data_path=data", "BATCH.workers=1", "INFER.time_limit=3600", "output_dir=out"]
    with subprocess.Popen(
        [sys.executable, CASE / "transformer4sr.py", *keys],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as command:
        try:
            assert command.stdout.readline().startswith(b"t0.csv: y = ")
            yield command, psutil.Process(command.pid).children(recursive=True)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_ctrl_c_ends_the_batch_and_keeps_only_what_was_finished(endless_batch, tmp_path):
    command, children = endless_batch
    os.killpg(command.pid, signal.SIGINT)
    assert command.wait(200) == 130
    wait_until(lambda: all(map(has_ended, children)))
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert summary["formula"][0] == "y = 2*a/b" and set(summary["error"][1:]) == {"not finished"}
    assert len(list(tmp_path.glob("out/tables/*/result.json"))) == 1


def test_workers_end_when_their_parent_is_killed(endless_batch):
    command, children = endless_batch
    command.kill()
    assert children
    wait_until(lambda: all(map(has_ended, children)))


def test_a_stored_result_that_was_interrupted_is_done_again(tmp_path, rng):
    write_tables(tmp_path / "data", 1, rng)
    path = tmp_path / "out" / batch(tmp_path / "data", tmp_path / "out")["folder"][0] / "result.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"stopped": "interrupted"}))
    assert batch(tmp_path / "data", tmp_path / "out")["stopped"].tolist() == ["exact"]


def test_a_killed_dask_worker_loses_nothing(tmp_path, rng, monkeypatch):
    write_tables(tmp_path / "data", 8, rng)
    with dask_cluster(2) as cluster:
        record, victims = Summary.record, [cluster.workers[0].pid]

        def record_and_kill(*arguments):
            record(*arguments)
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        monkeypatch.setattr(Summary, "record", record_and_kill)
        summary = batch(tmp_path / "data", tmp_path / "out", f"BATCH.scheduler='{cluster.scheduler_address}'")
    assert not victims and summary["formula"].tolist() == [f"y = {n + 2}*a/b" for n in range(8)]


def test_a_users_folder_named_tables_is_not_taken_for_output(tmp_path, rng):
    write_tables(tmp_path / "tables", 1, rng)
    assert batch(tmp_path / "tables", tmp_path)["formula"].tolist() == ["y = 2*a/b"]
