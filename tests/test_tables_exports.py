"""Files as instruments and spreadsheets write them."""

import re
import zipfile

import openpyxl
import pytest
from test_tables import read, values, written

from t4sr import read_table

XY = [[n / 4, n * n + 0.5] for n in range(12)]
UNNAMED = ["x1", "x2"]
SETTINGS = "Title,dye\nDate,25/03/03\nTime,10:00:00\nStep,0.3\nUnits,ABS\nFirst,650.0\nPoints,12\n"


def rows(form="{},{}", beside=()):
    sides = [*beside, *[","] * len(XY)]
    return "".join(form.format(x, y, side=side) + "\n" for (x, y), side in zip(XY, sides, strict=False))


BESIDE = ["Length,12", "Interval,0.25", ",", "Source,CH1", "Units,V", "Max,5", "Offset,0", "Probe,1", "Model,A1"]
EXPORTS = {
    "settings, a marker and a footer": (SETTINGS + "DATA\n" + rows() + "\n[More]\nName,dye\nSlit,2.0 nm\n", UNNAMED),
    "settings that touch the data": (SETTINGS + rows() + "Slit,2\nLamp,on\n", UNNAMED),
    "settings with one number": ("Title,dye\nMode,fast\nPoints,12\n" + rows(), UNNAMED),
    "settings and a header": (SETTINGS + "nm,Abs\n" + rows(), ["nm", "Abs"]),
    "settings and names like units": (SETTINGS + "m,F\n" + rows(), ["m", "F"]),
    "settings, names and units": (SETTINGS + "Time,Level\ns,V\n" + rows(), ["Time", "Level"]),
    "more settings than rows": ("".join(f"Key {n},{n}\n" for n in range(400)) + "t,y\n" + rows(), ["t", "y"]),
    "settings with spaces": ("".join(f"gain{n} = {n}\n" for n in range(40)) + "t;y\n" + rows("{};{}"), ["t", "y"]),
    "a small table of settings": ("Gain,Offset\n2,0.5\n\nt,y\n" + rows(), ["t", "y"]),
    "settings for each channel": (
        "Samples\t12\t12\nDate\t2025/03/03\t2025/03/03\nUnit\tV\tV\nX0\t0\t0\nStep\t1\t1\nEnd\nX\ta\tb\tNote\n"
        + rows("\t{}\t{}"),
        ["a", "b"],
    ),
    "settings on the left": (rows("{side},,{},{},", BESIDE), ["x2", "x3"]),
    "settings on the left, with no margin": (rows("{side},{},{}", BESIDE), ["x2", "x3"]),
    "settings on the right": ("t,y,,Gain,5\n" + rows("{},{},,{side}", BESIDE), ["t", "y"]),
    "named settings on the right": ("t,y,,Setting,Value\n" + rows("{},{},,{side}", BESIDE[:2]), ["t", "y"]),
    "statistics on the right": ("t,y\n" + rows("{},{},,{side}", [","] * 5 + ["Mean,4", "SD,1"]), ["t", "y"]),
    "settings in the header": ("X,CH1,Start,Step,\nIndex,Volt,0.0e+00,2.0e-05,\n" + rows("{},{},"), ["X", "CH1"]),
    "units in words": ("Time,Level\nSeconds,Volts\n" + rows(), ["Time", "Level"]),
    "long names, short names and units": ("Run 1\nTime,Position\nt,x\ns,m\n\n" + rows(), ["t", "x"]),
    "a number as a name": ("Reader,H1\n\n600\n\nTime,600\n" + rows(), ["Time", "600"]),
    "an empty column": ("t,spare,y,note\n" + rows("{},,{},"), ["t", "y"]),
    "results below": ("t,y\n" + rows() + "\nResults\nWell,Rate\nA1,0.5\nA2,0.7\n", ["t", "y"]),
    "a fit below": ("t,y\n" + rows() + "\nslope,intercept\n2,0.5\n", ["t", "y"]),
    "numbers before a marker": ("Spectrum\n400,800\nBEGIN\n" + rows(), UNNAMED),
    "numbers after a marker": ("t,y\n" + rows() + "\nPeaks\n1.5,36\n", ["t", "y"]),
    "settings between spaces": ("Title my dye\nRange 400 800\nPoints 12\n" + rows("{} {}"), UNNAMED),
    "remarks under the units": ("t,y\ns,sccm\nraw,smoothed\n" + rows(), ["t", "y"]),
    "units among the settings": ("Source,CH1\nUnits,V\nt,y\n" + rows(), ["t", "y"]),
    "an unknown unit": ("Time,Load\ns,bushels\n" + rows(), ["Time", "Load"]),
    "padding of NULs": ("t,y\n" + rows() + "\0" * 50, ["t", "y"]),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_instrument_exports(kind, tmp_path):
    text, names = EXPORTS[kind]
    table = read(tmp_path, text)
    assert values(table).tolist() == XY and [*table.X, table.y.name] == names


@pytest.mark.parametrize("count", [4, 1500, 6000])
def test_sheet_chooses_among_the_runs_in_a_text_file(count, tmp_path):
    runs = [[f"Run {run}", "Time\tPosition", "s\tm", *(f"{n}\t{run}.5" for n in range(count)), ""] for run in (1, 2)]
    path = written(tmp_path, *runs[0], *runs[1])
    with pytest.raises(ValueError, match=f"line {count + 5} .* second table starts; set sheet .* 0 to 1"):
        read_table(path)
    for position in (0, "1"):
        table = read_table(path, sheet=position)
        assert table.y.tolist() == [int(position) + 1.5] * count and table.y.name == "Position"
    with pytest.raises(ValueError, match="no sheet 2; its tables are 0 to 1"):
        read_table(path, sheet=2)


def workbook(*lines):
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    return book


def read_book(tmp_path, book, **options):
    book.save(tmp_path / "t.xlsx")
    return read_table(tmp_path / "t.xlsx", **options)


def test_merged_cells_are_filled(tmp_path):
    book = workbook(["Trials"], ["T", "x", "y"], [None, "m", "s"], [20, 1, 2], [None, 2, 3], [30, 3, 4], [None, 5])
    for cells in ("A1:C1", "A2:A3", "A4:A5", "A6:A7", "B7:C7"):
        book.active.merge_cells(cells)
    table = read_book(tmp_path, book)
    assert values(table).tolist() == [[20, 1, 2], [20, 2, 3], [30, 3, 4], [30, 5, 5]] and list(table.X) == ["T", "x"]


def test_cells_that_are_merged_to_be_wide_are_not_doubled(tmp_path):
    book = workbook(["x", None, "y"], *([n, None, 2 * n] for n in range(3)))
    for line in range(1, 5):
        book.active.merge_cells(f"A{line}:B{line}")
    assert values(read_book(tmp_path, book)).tolist() == [[0, 0], [1, 2], [2, 4]]


def test_a_visible_table_goes_before_hidden_sheets_and_settings(tmp_path):
    book = workbook(["old", "older"], *XY)
    book.active.sheet_state = "hidden"
    for title, lines in (("setup", [["Gain", 1], ["Slit", 2], ["Step", 3]]), ("data", [["x", "y"], *XY])):
        book.active = book.create_sheet(title)
        for line in lines:
            book.active.append(line)
    assert read_book(tmp_path, book).y.name == "y" and read_book(tmp_path, book, sheet=0).y.name == "older"


def test_formulas_without_saved_values_are_named(tmp_path):
    book = workbook(["x", "T", "y"], *([n, 20 + n, f"=2*A{n}"] for n in range(2, 7)))
    with pytest.raises(ValueError, match="column y .* formulas with no saved values; open the workbook"):
        read_book(tmp_path, book)
    assert len(read_book(tmp_path, book, target="T", inputs=["x"]).y) == 5
    table = read_book(tmp_path, workbook(["x", "y"], *XY, ["=SUM(A2:A13)", "=SUM(B2:B13)"]))
    assert values(table).tolist() == XY and "formulas with no saved values (line 14)" in table.notes[-1]


@pytest.mark.parametrize("saved", [0, 7])
def test_saved_values_are_read_unless_they_are_placeholders(saved, tmp_path):
    workbook(["x", "y"], *([n, "=3+4"] for n in range(4))).save(tmp_path / "bare.xlsx")
    with zipfile.ZipFile(tmp_path / "bare.xlsx") as bare, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as filled:
        for name in bare.namelist():
            filled.writestr(name, re.sub(r"<v ?/>|<v></v>", f"<v>{saved}</v>", bare.read(name).decode()))
    if saved:
        assert read_table(tmp_path / "t.xlsx").y.tolist() == [7] * 4
    else:
        with pytest.raises(ValueError, match="no saved values"):
            read_table(tmp_path / "t.xlsx")


def test_a_cell_past_the_last_column_is_refused_but_a_format_is_not(tmp_path):
    book = workbook(["x", "y"], *XY)
    book.active["XFD1"].number_format = "0.0"
    book.active["A1000000"].number_format = "0.0"
    assert values(read_book(tmp_path, book)).tolist() == XY
    book.active["XFD1"] = "note"
    with pytest.raises(ValueError, match="row 1 of the sheet Sheet goes past the limit of 1,000 columns"):
        read_book(tmp_path, book)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_wide_file_is_refused_before_its_cells_are_read(separator, tmp_path, monkeypatch):
    monkeypatch.delattr("t4sr.tables.text.as_cells")
    with pytest.raises(ValueError, match="1,000 columns"):
        read_table(written(tmp_path, *[separator.join(["1.5"] * 20_000)] * 5))


def test_the_decimal_mark_is_sought_once_for_all_columns(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("t4sr.tables.numbers.Column.needs", lambda *_: calls.append(1))
    read_table(written(tmp_path, *[",".join(["7"] * 100)] * 3))
    assert len(calls) < 1000
