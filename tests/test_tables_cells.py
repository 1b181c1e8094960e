"""Quotes, uncertainties, units, readings out of range, and encodings."""

import numpy as np
import pytest
from test_tables import read, values, written

from t4sr import read_table
from t4sr.runtime.wording import on_lines, shortened
from t4sr.tables.table import read_inputs

XY = [[1, 2.5], [2, 4.5], [3, 6.5], [4, 8.5], [5, 10.5]]


def said(table):
    return " ".join(table.notes)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "notes",
    [
        ["steel", '"', "brass", '"', "tin"],
        ["steel", '"', '"', '"', '"'],
        ["steel", '"', "brass", "tin", "tin"],
        ['1/2"', "rod", '3"', "rod", '5"'],
        ["steel", '"', "rod", '3"', "tin"],
        ["steel", '"old', "rod", 'new"', "tin"],
    ],
)
def test_ditto_and_inch_marks_swallow_no_rows(notes, place, separator, tmp_path):
    rows = [["x", "y"], *([str(x), str(y)] for x, y in XY)]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(place, note)
    table = read(tmp_path, "\n".join(map(separator.join, rows)))
    assert values(table).tolist() == XY and table.y.index.tolist() == [2, 3, 4, 5, 6]


def test_a_ditto_among_numbers_repeats_the_one_above(tmp_path):
    table = read(tmp_path, 'who,T,x,y\nKim,20,1,2\n",",2,3\nLee,30,3,4\n",",4,5\n')
    assert table.X["T"].tolist() == [20, 20, 30, 30] and "ditto marks on lines 3, 5" in said(table)


def test_ditto_marks_deep_in_a_long_file(tmp_path):
    lines = [f"a,b,{n},{n}.5" for n in range(6000)]
    lines[3000] = '",",3000,3000.5'
    assert read_table(written(tmp_path, "u,v,x,y", *lines)).y.tolist() == [n + 0.5 for n in range(6000)]


@pytest.mark.parametrize(
    "note", ['"a, b"', '"two\nlines"', '"redone\n3, maybe"', '"a ""big""\n\none"', '", and so on"', '"\nlate"', '","']
)
def test_cells_in_quotes_still_hold_anything(note, tmp_path):
    table = read(tmp_path, f'"x\n(m)","a\nnote",y\n1,ok,2\n2,{note},4\n3,{note},6\n4,ok,8\n')
    assert values(table).tolist() == [[1, 2], [2, 4], [3, 6], [4, 8]] and list(table.X) == ["x (m)"]
    assert table.y.index[-1] == 7 + 2 * note.count("\n")


@pytest.mark.parametrize(
    ("cell", "value", "deviation"),
    [
        ("1.2 ± 0.1", 1.2, 0.1),
        ("-1.2+/-0.1", -1.2, 0.1),
        ("1.2 +- 0.1", 1.2, 0.1),
        ("1,2 ± 0,1", 1.2, 0.1),
        ("0.80(2)", 0.8, 0.02),
        ("0,80(2)", 0.8, 0.02),
        ("-12.3(14)", -12.3, 1.4),
        ("12.3(1.4)", 12.3, 1.4),
        ("120(5)", 120, 5),
        ("6.674(15)e-11", 6.674e-11, 1.5e-13),
        ("(1.2 ± 0.1)e3", 1200, 100),
        ("(1.2 ± 0.1) mV", 1.2, 0.1),
        ("1.2 ± 0.1 mV", 1.2, 0.1),
        ("1.2 V ± 5 mV", 1.2, 0.005),
        ("-20 ± 5%", -20, 1),
        ("20% ± 5%", 0.2, 0.05),
    ],
)
def test_a_cell_may_state_its_uncertainty(cell, value, deviation, tmp_path):
    table = read(tmp_path, "x\tT\ty\n" + "".join(f"{n}\t20\t{cell}\n" for n in range(4)))
    assert table.y.name == "y" and table.y.tolist() == pytest.approx([value] * 4, abs=0)
    assert table.sample_weight.tolist() == pytest.approx([deviation**-2] * 4)


@pytest.mark.parametrize("header", ["load stretch\n", ""])
def test_spaces_inside_cells_of_a_file_that_spaces_divide(header, tmp_path):
    table = read(tmp_path, header + "1 0.8 +/- 0.5\n2 2.2 +/- 0.25\n3 < 0.1\n4 4.1 ± 1\n")
    assert values(table).tolist() == [[1, 0.8], [2, 2.2], [3, 0.1], [4, 4.1]]
    assert table.sample_weight.tolist() == [4, 16, 4, 1] and table.censored.tolist() == [0, 0, -1, 0]
    table = read(tmp_path, header + "1 mA 840 mV\n2 mA 1.05 V\n3 mA 1.26 V\n")
    assert values(table).tolist() == [[1, 0.84], [2, 1.05], [3, 1.26]]
    assert table.y.name == ("stretch" if header else "x2")


@pytest.mark.parametrize(
    "name",
    ["y_err", "yerr", "Y error", "y.sd", "y_std", "sigma_y", "σy", "u(y)", "err(y)", "dy", "Δy", "sd", "±", "error"],
)
def test_a_column_named_as_an_uncertainty_is_one(name, tmp_path):
    path = written(tmp_path, f"x,y,{name}", "1,10,0.5", "2,20,0.25", "3,30,1")
    for options in ({}, {"target": "y"}, {"inputs": ["x"]}):
        table = read_table(path, **options)
        assert [*table.X, table.y.name] == ["x", "y"] and table.sample_weight.tolist() == [4, 16, 1]
        assert f"Took {name} for the uncertainty of y" in said(table)
    assert list(read_table(path, target=name).X) == ["x", "y"]
    assert read_table(path, inputs=["x", name]).sample_weight is None


@pytest.mark.parametrize(
    ("header", "row", "deviation"),
    [
        ("x,x_err,y,y_err", "1,0.1,10,0.5", 0.5),
        ("V,dV,I,dI", "1,0.1,10,0.5", 0.5),
        ("x,U (V),U_err (mV)", "1,10,500", 0.5),
        ("x,U (V),sigma_U (mV)", "1,10,500", 0.5),
        ("x,U,U_err", "1,10 V,500 mV", 0.5),
        ("x,U,U_err (%)", "1,10,5", 0.5),
        ("x,rate_mean,rate_sd", "1,10,0.5", 0.5),
        ("x,sd,y,sd", "1,0.1,10,0.5", 0.5),
        ("x,y,tolerance", "1,10,±0.5", 0.5),
        ("x,y,y_err_lo,y_err_hi", "1,10,0.5,0.6", None),
        ("x,y,y_err", "1,10,0", None),
        ("x,y,y_err", "1,10,0.5\n1,10,", None),
        ("x,y", "1 ± 0.1,10", None),
    ],
)
def test_uncertainties_are_neither_inputs_nor_targets(header, row, deviation, tmp_path):
    table = read_table(written(tmp_path, header, row, row, row))
    assert np.unique(values(table), axis=0).tolist() == [[1, 10]] and "uncertaint" in said(table)
    assert table.sample_weight is None if deviation is None else (table.sample_weight == deviation**-2).all()


@pytest.mark.parametrize(
    "header", ["n,error", "strain,T,sigma", "x,t,dt", "x,do,dose", "h,h_err", "x,y,sigma_y", "Fe,Cu,Se"]
)
def test_a_quantity_with_such_a_name_stays_one(header, tmp_path):
    names = header.split(",")
    rows = [",".join([str(n)] * len(names)) for n in (1, 2, 3)]
    table = read_table(written(tmp_path, header, *rows))
    assert [*table.X, table.y.name] == names


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["840 mV", "1.05 V", "12µV", "0"], [0.84, 1.05, 12e-6, 0]),
        (["500 Hz", "1 kHz", "2MHz"], [500, 1e3, 2e6]),
        (["470 Ω", "4.7 kohm", "1 MΩ"], [470, 4700, 1e6]),
        (["5 mm", "2 cm", "1 m"], [0.005, 0.02, 1]),
        (["5 mm²", "2 cm²", "1 m²"], [5e-6, 2e-4, 1]),
        (["30 s", "2 min", "1 h"], [30, 120, 3600]),
        (["5 mg/L", "2 g/L", "1 µg/L"], [0.005, 2, 1e-6]),
        (["470", "4.7k", "10k"], [470, 4700, 1e4]),
        (["3 mV", "4 mV", "5 mV"], [3, 4, 5]),
        (['3"', '4"', '5.5"'], [3, 4, 5.5]),
    ],
)
def test_prefixes_are_converted(cells, expected, tmp_path):
    table = read_table(written(tmp_path, "x,T,y", *(f"{n},20,{cell}" for n, cell in enumerate(cells))))
    assert table.y.name == "y" and table.y.tolist() == pytest.approx(expected)


def test_a_unit_in_a_column_of_its_own_is_converted(tmp_path):
    for count in (3, 3000):
        table = read_table(written(tmp_path, "x,y,unit", *["1,840,mV"] * count, "2,1.05,V", *["1,840,mV"] * count))
        assert set(table.y) == {0.84, 1.05} and "Read y in V, converted from mV." in table.notes


def test_units_that_cannot_be_converted_are_an_error_and_labels_are_text(tmp_path):
    with pytest.raises(ValueError, match="'5 kg' on line 3"):
        read_table(written(tmp_path, "x,T,y", "1,20,2 bar", "2,20,5 kg", "3,20,1 atm"))
    assert read_table(written(tmp_path, "x,y,well", "1,2,1A", "2,3,1B", "3,4,1C")).y.name == "y"


def test_measurements_that_cannot_be_read_do_not_pass_the_target_on(tmp_path):
    path = written(tmp_path, "x,T,y", *(f"{n},20,{n}.5 +0.1/-0.2" for n in range(5)))
    with pytest.raises(ValueError, match="'0.5 .*' on line 2 .* set target"):
        read_table(path)
    assert read_table(path, target="T").y.name == "T"


def test_a_header_may_name_both_sides_of_a_plus_minus(tmp_path):
    table = read_table(written(tmp_path, "t U dU", "1 2 ± 0.5", "2 4 ± 0.5"))
    assert table.y.name == "U" and table.sample_weight.tolist() == [4, 4]


def test_new_rows_are_converted_to_the_fitted_unit(tmp_path):
    units = read_table(written(tmp_path, "f,y", "500 Hz,1", "1 kHz,2", "2 kHz,3")).units
    assert read_inputs(written(tmp_path, "f", "3 kHz", "4 kHz"), ["f"], units=units)["f"].tolist() == [3000, 4000]
    with pytest.raises(ValueError, match="f in .* is in rpm, which cannot be converted to Hz"):
        read_inputs(written(tmp_path, "f", "3 rpm"), ["f"], units=units)


@pytest.mark.parametrize("cell", ["<LOD", "OVRFLW", "Overflow", "OL", "****", "+9.9E+37"])
@pytest.mark.parametrize("rows", [[0], [2], [5], [0, 1, 2, 3]])
def test_readings_out_of_range_are_left_out_and_counted(cell, rows, tmp_path):
    lines = [f"{n},20,{cell if n in rows else n + 0.5}" for n in range(6)]
    table = read_table(written(tmp_path, "x,T,y", *lines))
    assert table.y.tolist() == [n + 0.5 for n in range(6) if n not in rows] and table.y.name == "y"
    assert f"Left out {len(rows)} of 6 rows for readings out of range" in said(table)


@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize("name", ["T (°C)", "µ", "Länge ±", "Δ−λ 温度", "€"])
def test_encodings_need_no_option(name, count, tmp_path):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"):
        if name.encode(encoding, "ignore").decode(encoding) != name:
            continue
        (tmp_path / "t.txt").write_bytes((f"{name}\ty\r\n" + "1.5\t2\r\n" * count).encode(encoding))
        table = read_table(tmp_path / "t.txt")
        assert list(table.X) == [name] and len(table.y) == count
        assert (encoding in said(table)) == (not encoding.startswith("utf-8")) and len(table.notes) <= 1


def test_other_encodings_can_be_named(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("温度、,y\n1,2\n".encode("shift_jis"))
    assert list(read_table(path, encoding="shift_jis").X) == ["温度、"]
    assert "set encoding" in said(read_table(path))
    with pytest.raises(ValueError, match="give its encoding"):
        read_table(path, encoding="utf-8")


def test_long_lists_of_lines_are_shortened():
    assert shortened(range(10)) == "0, 1, 2, 3, 4, 5, 6, 7, 8, 9" == shortened(np.arange(11)).removesuffix(", ...")
    assert (on_lines([3]), on_lines([3, 8])) == ("line 3", "lines 3, 8")
