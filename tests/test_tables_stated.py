"""Limits, totals and errors of inputs, as files state them."""

import numpy as np
import pytest
from conftest import CASES

from t4sr import fit_formula, read_table
from t4sr.tables.runs import read_runs
from t4sr.tables.unknowns import read_unknowns


def written(folder, text, name="in.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("text", "limit", "side"),
    [
        ("x,y\n1,<0.01\n2,2.5\n3,3.5\n", 0.01, -1),
        ("x,y\n1,≥ 1e3\n2,2.5\n3,3.5\n", 1000, 1),
        ("x;y\n1;<0,5\n2;2\n3;3\n", 0.5, -1),
        ("x,y\n1,<50 mV\n2,2.5 V\n3,3.5 V\n", 0.05, -1),
        ("x,y\n1,<5%\n2,25%\n3,35%\n", 0.05, -1),
        ("x,y (%)\n1,<5\n2,25\n3,35\n", 5, -1),
    ],
)
def test_a_bound_in_a_cell_is_a_limit(text, limit, side, tmp_path):
    table = read_table(written(tmp_path, text))
    assert table.y.iloc[0] == pytest.approx(limit) and table.censored.tolist() == [side, 0, 0]
    assert "as limits" in " ".join(table.notes) and "Left out" not in " ".join(table.notes)


@pytest.mark.parametrize(
    ("header", "totals"),
    [
        ("dose,dead,total", [20, 20, 19, 20]),
        ("dose,No. affected,n", [20, 20, 19, 20]),
        ("dose,dead,alive", [21, 25, 31, 38]),
        ("x,m,n", None),
        ("brood1,brood2,total", None),
    ],
)
def test_counts_out_of_totals_are_recognised(header, totals, tmp_path):
    table = read_table(written(tmp_path, f"{header}\n1,1,20\n2,5,20\n4,12,19\n8,18,20\n"))
    assert (None if table.trials is None else table.trials.tolist()) == totals
    if totals:
        formula = "1/(1 + (m/dose)**h)"
        expected = fit_formula(formula, table.X, [1, 5, 12, 18], noise="binomial", trials=totals).law
        assert (
            repr(fit_formula(formula, table).law) == repr(fit_formula(formula, table.X, table.y).law) == repr(expected)
        )


def test_totals_can_be_named_or_used_as_an_input(tmp_path):
    path = written(tmp_path, "dose,r,size of dish\n1,1,20\n2,5,20\n4,12,19\n")
    assert (table := read_table(path, trials="size of dish")).y.name == "r" and list(table.X) == ["dose"]
    assert read_table(written(tmp_path, "dose,dead,total\n1,1,20\n2,5,20\n4,12,19\n"), "dead", ["total"]).trials is None


def test_errors_of_an_input_are_used(tmp_path):
    rows = [(1.1, 0.2, 2, 0.1), (1.9, 0.1, 4.2, 0.1), (3.2, 0.3, 5.9, 0.2), (3.9, 0.1, 8.1, 0.1)]
    x, sx, y, sy = np.array(rows).T
    expected = fit_formula("a*x1 + b", x[:, None], y, sample_weight=sy**-2, x_uncertainty={"x1": sx}).law.constants
    for header, line in (("x,x_err,y,y_err", "{},{},{},{}"), ("x,y", "{} ± {},{} ± {}")):
        table = read_table(written(tmp_path, "\n".join([header, *(line.format(*row) for row in rows)])))
        np.testing.assert_allclose(fit_formula("a*x + b", table).law.constants, expected, 1e-6)


def test_one_deviation_of_0_leaves_the_other_weights():
    for table in (read_table(CASES / "sd_zero.csv"), read_table(CASES / "sd_zero.csv", uncertainty="y_sd")):
        value, error, *_ = fit_formula("a*x", table).law.constants.loc["a"]
        assert (value, error) == pytest.approx((1.994, 0.007), abs=8e-4)


def test_limits_and_errors_are_converted_between_files(tmp_path):
    first = written(tmp_path, "x (s),x_err (s),y (V)\n1,0.1,1\n2,0.1,2\n3,0.1,3\n", "a.csv")
    second = written(tmp_path, "x (ms),x_err (ms),y (mV)\n1000,100,<1500\n2000,100,2000\n3000,100,3000\n", "b.csv")
    table = read_runs({"a": first, "b": second}, None, None)
    assert table.y.iloc[3] == 1.5 and table.censored.tolist() == [0, 0, 0, -1, 0, 0]
    np.testing.assert_allclose(table.x_uncertainty, 0.1)


def test_a_list_of_unknowns_keeps_every_sample(tmp_path):
    read = read_unknowns(written(tmp_path, "Sample ID,y\n101,5\n102,6\nblank,1\nQC,4\n"), "y", [], {}, None)
    assert read.readings.tolist() == [5, 6, 1, 4] and read.others["Sample ID"].tolist() == ["101", "102", "blank", "QC"]
    read = read_unknowns(written(tmp_path, "id;y\nA 1;0,5\nA 1;0,6\nB;<0,1\n"), "y", [], {}, None)
    np.testing.assert_array_equal(read.readings, [0.5, 0.6, np.nan])
