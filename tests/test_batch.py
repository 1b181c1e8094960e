import os
import signal

import numpy as np
import pandas as pd
import pytest
from conftest import config, run
from distributed import LocalCluster

import transformer4sr
from t4sr import load_result
from t4sr.batch import workers
from t4sr.batch.jobs import Job, Name
from t4sr.batch.summary import Summary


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


def test_a_table_that_kills_its_process_fails_alone(monkeypatch):
    def solve(job, task):
        return os._exit(1) if job.name.file == "3" else (job.name, "done")

    monkeypatch.setattr(workers, "_solve", solve)
    with workers.workers(2, None):
        outcomes = {
            job.name.file: said for job, said in workers.solve_all((Job(Name(str(n)), "") for n in range(12)), None)
        }
    assert "died" in outcomes.pop("3") and list(outcomes.values()) == ["done"] * 11


def test_a_killed_dask_worker_loses_nothing(tmp_path, rng, monkeypatch):
    write_tables(tmp_path / "data", 8, rng)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": 0}
    with LocalCluster(n_workers=2, **options) as cluster:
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
