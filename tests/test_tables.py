from itertools import product

import numpy as np
import pandas as pd
import pytest

from t4sr import read_table
from t4sr.tables import grid
from t4sr.tables.table import read_inputs

NAMES = ["length", "mass", "period"]
ROWS = np.array(
    [[0.25, 1200, 1.003], [0.5, 350, 1.4185], [0.75, 2500, -1.737], [1, 800, 2.006e-5], [1.25, 12000, 2.24]]
)
WAYS = ["bom", "title", "comments", "no header", "units", "empty rows", "empty column", "labels", "gaps"]


def saved(separator, decimal, ways):
    header, units = list(NAMES), ["m", "kg", "s"]
    rows = [[f"{value:g}".replace(".", decimal) for value in row] for row in ROWS]
    if "gaps" in ways:
        rows[1:1] = [["3", "n/a", "4"], ["#DIV/0!", "5", "6"], ["7", "8", "inf"]]
    if "labels" in ways:
        header, units = ["date", "site", *header], ["-", "-", *units]
        rows = [[f"2024-03-{day + 10}", "North", *row] for day, row in enumerate(rows)]
    cells = [header] * ("no header" not in ways) + [units] * ("units" in ways and "no header" not in ways) + rows
    if "empty column" in ways and separator != " ":
        cells = [["", *row[:-1], "", row[-1], ""] for row in cells]
    lines = [separator.join(row) for row in cells]
    if "empty rows" in ways:
        lines = ["", *lines[:3], separator * (len(cells[0]) - 1), "", *lines[3:], ""]
    if "comments" in ways:
        lines = ["# logged at 9:30, bench 2; it's a test run", *lines[:4], "# 1, 2, 3 were redone", *lines[4:]]
    if "title" in ways:
        lines = ["Pendulum trials of the year 2024", *lines]
    return "\ufeff" * ("bom" in ways) + "\r\n".join(lines)


def read(tmp_path, text, **options):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(tmp_path / "table.csv", **options)


def values(table):
    return np.column_stack([table.X, table.y])


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), *product([";", "\t", " "], ".,")])
def test_combinations_read_as_the_clean_file(separator, decimal, tmp_path, rng):
    for ways in [[], WAYS, *([way] for way in WAYS), *([way for way in WAYS if rng.random() < 0.5] for _ in range(40))]:
        table = read(tmp_path, saved(separator, decimal, ways))
        np.testing.assert_array_equal(values(table), ROWS, str(ways))
        assert [*table.X, table.y.name] == (["x1", "x2", "x3"] if "no header" in ways else NAMES), ways
        assert ("gaps" in ways) == any("Left out 3 of 8 rows" in note for note in table.notes), ways
        assert ("labels" in ways) == any("Left out columns" in note for note in table.notes), ways


def test_files_that_pandas_and_numpy_write(tmp_path):
    frame = pd.DataFrame(ROWS, columns=NAMES)
    frame.to_csv(tmp_path / "indexed.csv")
    pd.DataFrame(ROWS).to_csv(tmp_path / "counted.csv", index=False)
    np.savetxt(tmp_path / "commented.txt", ROWS, header=" ".join(NAMES))
    np.save(tmp_path / "plain.npy", ROWS)
    np.save(tmp_path / "records.npy", frame.to_records(index=False))
    frame.to_excel(tmp_path / "offset.xlsx", startrow=3, startcol=2)
    frame.set_axis(range(1, 6)).to_csv(tmp_path / "as_r_writes.txt", sep=" ", index_label=False)
    for path in tmp_path.iterdir():
        table = read_table(path)
        np.testing.assert_array_equal(values(table), ROWS, path.name)
        assert table.y.name == "period" or path.stem in ("plain", "counted"), path.name


def test_choice_of_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Pendulum"]}).to_excel(book, sheet_name="notes", index=False)
        for name, factor in (("first", 1), ("2024", 2)):
            pd.DataFrame(factor * ROWS, columns=NAMES).to_excel(book, sheet_name=name, index=False)
    assert "Read the sheet first, of notes, first, 2024." in read_table(path).notes
    for sheet in ("2024", 2024, 2):
        np.testing.assert_array_equal(values(read_table(path, sheet=sheet)), 2 * ROWS)
    with pytest.raises(ValueError, match="no sheet 'data'; its sheets are notes"):
        read_table(path, sheet="data")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"1,234.5",−2\n"12,000",1.5D2\n', [[1234.5, -2], [12000, 150]]),
        ("a;b\n1.234,5;2\n12.000;3\n", [[1234.5, 2], [12000, 3]]),
        ("a,b\n$3.50,12%\n$4.00,7.5%\n", [[3.5, 0.12], [4, 0.075]]),
        ("Run,7\nOperator,Kim\na,b\n1,2\n3,4\n5,6\n", [[1, 2], [3, 4], [5, 6]]),
        ("name,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", [[1, 2], [3, 4]]),
        ("n,b\n1,2\n2,4\n3,9\n", [[1, 2], [2, 4], [3, 9]]),
        ("id,a,b\n17,1,2\n23,3,4\n", [[1, 2], [3, 4]]),
        ("a,b\nn/a,2\n3,4\n5,6\n", [[3, 4], [5, 6]]),
        ("time (s)  wind speed\n1 2\n3\n5 6\n", [[1, 2], [5, 6]]),
    ],
)
def test_numbers_and_layouts_as_people_type_them(text, expected, tmp_path):
    np.testing.assert_array_equal(values(read(tmp_path, text)), expected)


def test_choice_of_columns_and_uncertainty(tmp_path):
    table = read(tmp_path, "a,y,b,c,dy\n1,2,3,4,1\n5,6,,8,2\n", target="y", inputs=["c", "a"], uncertainty="dy")
    assert values(table).tolist() == [[1, 4, 2], [5, 8, 6]]
    assert table.sample_weight.tolist() == [1, 1 / 4]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a\tb\n1,234\t2\n5,678\t3\n", {}, "'1,234' on line 2 .* is 1234 or 1.234.*decimal"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "line 2 has more cells"),
        ("a,b\n1,2\n3,~0.5\n4,5\n", {}, "'~0.5' on line 3"),
        ("a,b\n1,2 g\n3,4 mL\n4,5 g\n", {}, "'4 mL' on line 3"),
        ("a,b\n1,2\n", {"target": "c"}, "unknown target 'c'; the columns .* are a, b"),
        ("a,b\n1,2\n", {"target": "b", "inputs": ["b"]}, "only one of"),
        ("a,b,s\n1,2,0\n", {"uncertainty": "s"}, "line 2 .* not positive"),
        ("a,b\nx,2\ny,3\n", {}, "at least one input.*a is text"),
        ("a,b\n", {}, "no numbers"),
        ("", {}, "empty"),
    ],
)
def test_unclear_files_get_a_message(text, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, **options)


def test_a_given_decimal_mark_or_encoding_settles_it(tmp_path):
    assert read(tmp_path, "a\tb\n1,234\t2\n", decimal=",").X["a"].tolist() == [1.234]
    (path := tmp_path / "old.csv").write_bytes("°C,b\n1,2\n".encode("cp1252"))
    assert list(read_table(path, encoding="cp1252").X) == ["°C"]
    with pytest.raises(ValueError, match="save it as UTF-8, or give its encoding"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES", "MAX_COLUMNS"])
def test_limits_are_refused(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, limit, 2)
    with pytest.raises(ValueError, match="limit"):
        read(tmp_path, saved(",", ".", []))


def test_arrays_of_objects_are_not_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, 1]], object))
    with pytest.raises(ValueError, match="not a two-dimensional array of numbers"):
        read_table(tmp_path / "objects.npy")


LONG_FILE_EDITS = {
    "plain": lambda lines: None,
    "gaps": lambda lines: lines.__setitem__(slice(3000, 3002), ["2999,d,,1.5", "3000,d,NaN,inf"]),
    "blank line": lambda lines: lines.insert(3000, ""),
    "comment": lambda lines: lines.insert(3000, "# 1,d,2,3"),
    "spreadsheet error": lambda lines: lines.__setitem__(3000, "2999,d,#DIV/0!,1.5"),
    "footer": lambda lines: lines.append("Total,,5,6"),
}


@pytest.mark.parametrize("edit", LONG_FILE_EDITS)
def test_a_long_file_is_read_whole(edit, tmp_path, rng):
    values = rng.normal(size=(6000, 2)) * 10.0 ** rng.integers(-5, 5, (6000, 2))
    lines = ["row,day,a,y", *(f"{i},d{i},{a!r},{y!r}" for i, (a, y) in enumerate(values.tolist()))]
    LONG_FILE_EDITS[edit](lines)
    (tmp_path / "long.csv").write_text("\n".join(lines) + "\n")
    table, lost = read_table(tmp_path / "long.csv"), {"gaps": [2999, 3000], "spreadsheet error": [2999]}.get(edit, [])
    assert list(table.X) == ["a"] and np.array_equal(np.column_stack([table.X, table.y]), np.delete(values, lost, 0))


@pytest.mark.parametrize(
    ("line", "message"), [("1,2 kg", "'2 kg' on line 3001"), ("1,2,5", "line 3001 has more cells")]
)
def test_a_fault_deep_in_a_long_file_is_named(line, message, tmp_path):
    (tmp_path / "long.csv").write_text("\n".join(["a,y", *["1.5,2"] * 2999, line, *["1.5,2"] * 3000]))
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "long.csv")


def test_a_long_array_reads_whole(tmp_path, rng):
    values = rng.normal(size=(6000, 3))
    values[4000, 1] = np.nan
    np.save(tmp_path / "long.npy", values)
    table = read_table(tmp_path / "long.npy")
    assert np.array_equal(np.column_stack([table.X, table.y]), np.delete(values, 4000, 0)) and "4001" in table.notes[-1]


@pytest.mark.parametrize("first", ["-,-\n1.5,2", "---,===\n1.5,2", "１．５,２"])
def test_the_line_under_the_header_does_not_replace_it(first, tmp_path):
    (tmp_path / "t.csv").write_text(f"a,y\n{first}\n2.5,3\n3.5,4\n")
    table = read_table(tmp_path / "t.csv")
    assert table.X["a"].tolist() == [1.5, 2.5, 3.5] and table.y.name == "y"


def test_a_bad_cell_in_the_first_row_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("a,y\nabout 1.5,2\n2.5,3\n3.5,4\n4.5,5\n")
    with pytest.raises(ValueError, match="'about 1.5' on line 2"):
        read_table(tmp_path / "t.csv")


def written(tmp_path, *lines):
    (tmp_path / "t.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "t.csv"


@pytest.mark.parametrize("header", [["x,y"], []])
def test_a_series_that_starts_at_zero_and_one_keeps_that_row(header, tmp_path):
    assert read_table(written(tmp_path, *header, "0,1", "1,1.35", "2,1.82", "3,2.46")).y.tolist()[:2] == [1, 1.35]


def test_predicting_on_a_headerless_file_takes_the_columns_that_were_fitted(tmp_path):
    assert read_inputs(written(tmp_path, "1,2,3", "4,5,6"), ["x2", "x3"]).to_numpy().tolist() == [[2, 3], [5, 6]]


def test_rows_that_look_like_comments_are_counted_aloud(tmp_path):
    table = read_table(written(tmp_path, "label,x,y", "A,1,2", "B,2,3", "C,3,5", "#4,4,6", "# a remark"))
    assert "Took line 5 for comments" in " ".join(table.notes)


def test_stray_numbers_beside_a_table_are_not_its_target(tmp_path):
    table = read_table(written(tmp_path, "x;y", "1;2;77", *(f"{n};{2 * n}" for n in range(2, 9))))
    assert table.y.name == "y" and len(table.y) == 8


def test_a_unit_of_minutes_is_no_summary(tmp_path):
    assert len(read_table(written(tmp_path, "t,unit,y", *(f"{n},min,{2 * n}" for n in range(12)))).y) == 12


def test_a_second_table_is_refused_but_a_repeated_header_is_not(tmp_path):
    rows = [f"{n},{2 * n}" for n in range(1, 7)]
    assert len(read_table(written(tmp_path, "x,y", *rows, "x,y", *rows)).y) == 12
    with pytest.raises(ValueError, match="line 9 .* second table"):
        read_table(written(tmp_path, "x,y", *rows, "", "mass,speed", *rows))


def test_a_ragged_file_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="half filled"):
        read_table(written(tmp_path, "a,,", ",1,", ",,2"))
