"""Tables as labs keep them, and as their instruments write them."""

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, ROOT, search

from t4sr import DynamicsRegressor, SymbolicRegressor, fit_formula, fit_system, read_series, read_table

#: The options, then the inputs, the target, the count of rows, the first row and the groups.
READINGS = [
    ("label_space_mid.csv", {}, ["dose"], "response", 12, [1, 5], None),
    ("label_space_mid.csv", {"group": "subject"}, ["dose"], "response", 12, [1, 5], ["rat 2", "rat 3"]),
    ("label_space_mid.csv", {"group": "SUBJECT", "target": "Dose"}, ["response"], "dose", 12, [5, 1], ["rat 2", "rat 3"]),
    ("timestamp_count.csv", {}, ["date"], "count", 14, [pd.Timestamp("2024-01-13 10:00"), 39], None),
    ("year_header.csv", {}, ["2019"], "2020", 8, [1.5, 4.45], None),
    ("drain_id.csv", {}, ["Vgs", "Vds"], "Id", 12, [2, 5.5, 56], None),
    ("label_hash2.csv", {"group": "site"}, ["x"], "y", 15, [1, 0.986], ["ctrl", "#2", "#3"]),
    ("label_float.csv", {"group": "T"}, ["x"], "y", 9, [1, 1.5], [10, 20]),
    ("label_first_row_only.csv", {"group": "site"}, ["x"], "y", 15, [1, 1.01], ["A", "B", "C"]),
    ("three_trials.csv", {}, ["length (m)"], "value (s)", 33, [0.2, 0.94], None),
    ("prism_triplicate.csv", {}, ["log[drug]"], "Viability", 30, [-9, 100.7], None),
    ("prism_triplicate.csv", {"target": "Viability", "inputs": ["log[drug]"]}, ["log[drug]"], "Viability", 30, [-9, 100.7], None),
    ("mean_sem_n.csv", {}, ["dose"], "Mean", 10, [1, 100.5], None),
    ("years_across.csv", {}, ["year"], "value", 208, [1995, 4199637], [f"Land {c}" for c in "ABCDEFGH"]),
    ("years_across.csv", {"group": "Country Name"}, ["year"], "value", 208, [1995, 4199637], [f"Land {c}" for c in "ABCDEFGH"]),
    ("plate_rows.csv", {"target": "A1", "inputs": ["Time [s]"]}, ["Time [s]"], "A1", 20, [0, 0.0077], None),
    ("tga_signals.txt", {}, ["Time (min)", "Temperature (°C)"], "Weight (mg)", 57, [0, 30, 10.19982], None),
    ("arduino_stamped.txt", {}, ["ms"], "temp", 40, [13, 72], None),
    ("arduino_labels.txt", {}, ["ms"], "temp", 40, [13, 72], None),
    ("hidden.xlsx", {}, ["x"], "y", 7, [1, 2], None),
]  # fmt: skip


@pytest.mark.parametrize(("name", "options", "inputs", "target", "rows", "first", "groups"), READINGS)
def test_what_a_file_is_read_as(name, options, inputs, target, rows, first, groups):
    table = read_table(CASES / name, **options)
    assert (list(table.X), table.y.name, len(table.y)) == (inputs, target, rows)
    assert [*table.X.iloc[0], table.y.iloc[0]] == first
    assert (None if table.groups is None else list(table.groups.unique())) == groups


def written(tmp_path, *lines):
    (tmp_path / "t.csv").write_text("\n".join(lines))
    return tmp_path / "t.csv"


@pytest.mark.parametrize("name", ["rigol.csv", "scope.csv"])
def test_a_stated_increment_gives_the_times(name):
    table = read_table(CASES / name)
    assert fit_formula("A*exp(-k*time)", table).law.constants.loc["k", "value"] == pytest.approx(100, 1e-3)
    assert "(empty)" not in " ".join(table.notes)


def test_trials_side_by_side_give_one_law():
    law = search(read_table(CASES / "three_trials.csv")).law
    assert "sqrt" in repr(law) and law.predict([[1.0], [4.0]]) == pytest.approx([2.006, 4.012], 0.01)


def test_a_column_named_as_a_year_is_a_column():
    assert search(read_table(CASES / "year_header.csv")).predict([[5.0]]) == pytest.approx([15], 0.01)


def test_a_mean_is_weighted_by_its_own_error(tmp_path):
    stated = pd.read_csv(CASES / "mean_sem_n.csv")["SEM"]
    np.testing.assert_allclose(read_table(CASES / "mean_sem_n.csv").sample_weight, stated**-2)
    table = read_table(written(tmp_path, "x,Mean,SD,N", "1,2.1,0.4,4", "2,3.9,0.6,9", "3,6.2,0.5,4"))
    np.testing.assert_allclose(table.sample_weight**-0.5, [0.2, 0.2, 0.25])


def test_what_a_workbook_shows_is_what_is_read():
    assert "lines 3, 5, although hidden" in " ".join(read_table(CASES / "hidden.xlsx").notes)
    table = read_table(CASES / "pcterr.xlsx")
    np.testing.assert_allclose(table.sample_weight**-0.5, 0.05 * table.y)


def test_an_iso_month_is_no_minute():
    days = read_table(CASES / "iso.csv").X["storage"].dt.total_seconds() / 86400
    assert days.tolist() == pytest.approx([1, 7, 14, 30.4, 91.3, 182.6], 0.02)


def test_doubt_about_replicates_or_direction_names_its_key(tmp_path):
    path = written(tmp_path, "x,y1,y2", *(f"{x},{2 * x + 0.1 * (-1) ** x},{2 * x}" for x in range(1, 8)))
    with pytest.raises(ValueError, match="set replicates to true"):
        read_table(path)
    assert [len(read_table(path, replicates=answer).y) for answer in (True, False)] == [14, 7]
    path = written(tmp_path, "mass,3,1,4,1.5,9", "weight,29,10,39,15,88")
    with pytest.raises(ValueError, match="set across to true"):
        read_table(path)
    assert read_table(path, across=True).y.tolist() == [29, 10, 39, 15, 88]


def test_a_gap_is_not_filled_from_above(tmp_path):
    assert read_table(written(tmp_path, "x,y", "1,2", ",4", "3,6", ",8", ",10", "6,12")).y.tolist() == [2, 6, 12]
    assert read_table(written(tmp_path, "x,y", "1,2.1", ",1.9", ",2", "3,6.1", ",5.9")).X["x"].tolist() == [
        1,
        1,
        1,
        3,
        3,
    ]


def test_brackets_that_hold_no_unit_tell_columns_apart(tmp_path):
    path = written(tmp_path, "log(x),signal (left),y", "1,2,3", "2,3,5", "3,1,4")
    for name in ("log(z)", "signal (right)"):
        with pytest.raises(ValueError, match="unknown target"):
            read_table(path, target=name)


def test_series_in_repeats_and_newest_first():
    repeats, reversed_ = (read_series(CASES / name, "t") for name in ("series_rep.csv", "series_desc.csv"))
    assert list(repeats.states) == ["x"] and set(repeats.runs) == {1, 2, 3}
    assert reversed_.t.tolist() == list(range(20)) and reversed_.states["x"].iloc[-1] == 0.224


def test_a_table_goes_in_whole(tmp_path):
    frame = pd.read_csv(ROOT / "examples" / "enzymes.csv")
    frame = frame.assign(sd=0.05 * frame["rate"]).rename(columns={"conc": "conc (mM)", "rate": "rate (mM/s)"})
    frame.to_csv(tmp_path / "t.csv", index=False)
    table, formula = read_table(tmp_path / "t.csv", group="enzyme"), "Vmax*conc/(Km + conc)"
    whole = fit_formula(formula, table)
    parts = fit_formula(formula, table.X, table.y, sample_weight=frame["sd"] ** -2, groups=frame["enzyme"])
    pd.testing.assert_frame_equal(whole.law.group_constants, parts.law.group_constants)
    model = SymbolicRegressor(work_limit=1, random_state=0).fit(table)
    assert (
        whole.law.units["Km"] == "mM" and model.result_.law.chi_squared and len(model.result_.law.group_constants) == 4
    )
    for rows in (table, tmp_path / "t.csv", frame):
        np.testing.assert_array_equal(model.predict(rows), model.predict(table.X, groups=frame["enzyme"]))


def test_a_file_to_predict_brings_its_groups():
    result = fit_formula("Vmax*conc/(Km + conc)", read_table(ROOT / "examples" / "enzymes.csv", group="enzyme"))
    new = pd.read_csv(CASES / "predict_groups.csv")
    with pytest.warns(UserWarning, match="Extrapolating"):
        by_hand = result.predict(new[["conc"]], groups=new["enzyme"])
        assert len(by_hand) == 30 and np.array_equal(result.predict(CASES / "predict_groups.csv"), by_hand)


#: Separator, decimal mark, encoding, line end, lines above the header, and the spelling of dates.
SAVINGS = [
    (";", ",", "windows-1252", "\r\n", [], "%d.%m.%Y %H:%M"),
    ("\t", ".", "utf-16", "\r\n", ["Run of 3 March, bench 2", ""], "%m/%d/%Y %I:%M %p"),
    (",", ".", "utf-8-sig", "\r", ["# exported", "Operator,unknown"], "%Y-%m-%dT%H:%M:%S"),
    ("|", ".", "utf-8", "\n", ["Results"], "%d %b %Y %H:%M"),
    ("\t", ",", "utf-8", "\n", [], "%d/%m/%Y %H:%M:%S"),
]


def answer(kind, path):
    if kind == "series":
        read = read_series(path, "time")
        return DynamicsRegressor(work_limit=0.1, random_state=0).fit(read.t, read.states).result_.law
    if kind == "system":
        read = read_series(path, "time")
        return fit_system("-k*Größe", read.t, read.states).law
    return search(read_table(path, group="site" if kind == "groups" else None), work_limit=0.1).law


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["plain", "groups", "series", "system"])
def test_the_result_is_the_same_however_the_file_is_saved(kind, tmp_path, rng):
    days, noise = np.arange(24) * 0.75, 1 + 0.01 * rng.standard_normal(24)
    frame = pd.DataFrame({"time": pd.Timestamp("2024-03-03") + pd.to_timedelta(days, "D")})
    if kind == "groups":
        frame["site"], noise = ["rat 1", "rat 2"] * 12, noise * ([1, 2] * 12)
    frame["Größe"] = (50 * np.exp(-0.15 * days) * noise).round(2)
    frame.to_csv(tmp_path / "clean.csv", index=False)
    clean = answer(kind, tmp_path / "clean.csv")
    assert clean.r2 > 0.99
    for separator, decimal, encoding, end, above, dates in SAVINGS:
        text = frame.to_csv(index=False, sep=separator, decimal=decimal, date_format=dates)
        (tmp_path / "other.csv").write_bytes(end.join([*above, *text.splitlines()]).encode(encoding))
        other = answer(kind, tmp_path / "other.csv")
        assert repr(other) == repr(clean) and other.constants.equals(clean.constants), dates
