"""Units travel with the numbers, and mean what a scientist means by them."""

import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, config, search
from scipy import constants

import transformer4sr
from t4sr import fit_formula, load_result, read_table
from t4sr.tables.units import conversion, quantity

SPELLINGS = [
    ("Nm", "J", 1),
    ("kOhm", "V/A", 1e3),
    ("Torr", "Pa", constants.torr),
    ("ppb", "ppm", 1e-3),
    ("mPa.s", "kg/(m s)", 1e-3),
    ("ms-1", "km/h", 3.6),
    ("m s⁻²", "N/kg", 1),
    ("J/mol K", "kJ/(K*mol)", 1e-3),
    ("J/(kg K)", "J kg-1 K-1", 1),
    ("lb", "kg", constants.pound),
    ("psi", "bar", constants.psi / constants.bar),
    ("µM", "mol/m^3", 1e-3),
]


@pytest.mark.parametrize(("unit", "wanted", "size"), SPELLINGS)
def test_lab_spellings(unit, wanted, size):
    assert conversion(unit, wanted)(1.0) == pytest.approx(size, 1e-9)


@pytest.mark.parametrize("unit", ["G", "AU", "pH", "Min", "ppt", "W/mK"])
def test_a_unit_of_two_meanings_takes_neither(unit):
    x = np.arange(1.0, 9.0)
    result = fit_formula("k*x", pd.DataFrame({f"x ({unit})": x}), pd.Series(2 * x, name="y (m)"))
    assert quantity(unit, False) is None and not any(result.law.units.values()) and unit in " ".join(result.notes)
    with pytest.raises(ValueError, match=unit):
        fit_formula("k*x1", x[:, None], 2 * x, units={"x1": unit, "y": "m"})


def run(mode, folder, *overrides):
    getattr(transformer4sr, mode)(config(f"output_dir={folder}", "INFER.work_limit=0.5", *overrides))


def test_runs_in_volts_and_millivolts_agree(tmp_path):
    run("inference", tmp_path, f"INFER.data_path={CASES / 'unitrow'}")
    law = load_result(tmp_path / "result.json").law
    assert law.constants["value"].tolist() == pytest.approx([0.47], 0.01) and list(law.units.values()) == ["V/mA"]
    assert law.group_constants.empty


def test_runs_that_measure_different_things_are_refused(tmp_path):
    shutil.copytree(CASES / "unitrow", tmp_path / "runs")
    (tmp_path / "runs" / "c.csv").write_text("I,U\nmA,kg\n1,2\n2,4\n3,6\n")
    with pytest.raises(ValueError, match="U in .*c.csv is in kg"):
        run("inference", tmp_path, f"INFER.data_path={tmp_path / 'runs'}")


def test_new_rows_are_converted(tmp_path):
    expected, table = pytest.approx([0.47, 2.35, 4.23], 0.01), read_table(CASES / "unitrow" / "a.csv")
    stated = fit_formula("R*I", table.X, table.y, units={"I": "mA", "U": "V"})
    assert stated.predict(CASES / "unitcell_predict.csv") == expected
    assert stated.predict(pd.DataFrame({"I (A)": [0.001, 0.005, 0.009]})) == expected
    with pytest.raises(ValueError, match="in kg, which cannot be converted to mA"):
        stated.predict(pd.DataFrame({"I (kg)": [1.0]}))

    fit_formula("R*I", table).save(saved := tmp_path / "fit.json")
    run("inference", tmp_path, f"INFER.result_path={saved}", f"INFER.data_path={CASES / 'unitrow_predict.csv'}")
    assert pd.read_csv(tmp_path / "predictions.csv")["predicted U"].tolist() == expected


def test_a_batch_keeps_a_row_of_units(tmp_path):
    rows = [f"{site},{i},{k * i}" for site, k in (("a", 0.47), ("b", 0.82)) for i in range(1, 9)]
    (tmp_path / "t.csv").write_text("\n".join(["site,I,U", ",mA,V", *rows]))
    run("batch", tmp_path / "out", f"INFER.data_path={tmp_path / 't.csv'}", "BATCH.group=site", "BATCH.workers=1")
    units = [list(load_result(path).law.units.values()) for path in (tmp_path / "out").rglob("result.json")]
    assert units == [["V/mA"]] * 2


@pytest.mark.parametrize(
    ("name", "formula", "unit"),
    [("heat_J_molK.csv", "a + b*T", "J/(mol*K)"), ("speed_ms-1.csv", "a*sqrt(h)", "m^0.5/s")],
)
def test_a_constant_gets_the_unit_that_was_meant(name, formula, unit):
    found = fit_formula(formula, read_table(CASES / name)).law.units["a"]
    assert conversion(found, unit)(1.0) == pytest.approx(1)


@pytest.mark.parametrize("name", ["torque_Nm.csv", "heat_J_kg_K.csv", "heat_nested_unit.csv"])
def test_a_product_balances_with_a_pure_number(name):
    table = read_table(CASES / name)
    law = search(table.X, table.y, dimensional_constants=False).law
    np.testing.assert_allclose(law.predict(table), table.X.prod(axis=1), 0.01)
    assert not any(search(table.X, table.y).law.units.values())
