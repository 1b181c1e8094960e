"""Whatever is in a file, the reader gives a table or a ValueError of one line."""

import io
import random
import zipfile

import numpy as np
import pytest
from test_tables import WAYS, saved
from test_tables_exports import EXPORTS, XY, workbook

from t4sr import read_table
from t4sr.tables.table import read_inputs

ROUNDS = 300
PIECES = [*",;\t \n\r\"'#%()±<-+.:/0e", "\n\n", '""', "1", "2.5", "1,234", "1e999", "x", "y_err", "Total", "n/a", "mV"]
PIECES += ["V", "1.2 ± 0.1", "0.80(2)", "OVRFLW", "2024-01-31", "01/02/03", "23:59", "10:00:00", "1h 5m", "date", "٣"]
TEXTS = [text for text, _ in EXPORTS.values()] + [saved(";", ",", WAYS), saved(" ", ".", WAYS)]
TEXTS += ["Date,Time,y\n2024-01-31,23:00,1 mV\n2024-02-01,01:00,2 V\n", "t y\n1:00 1 +/- 2\n2:00 3 +/- 1\n"]


def survives(path, content):
    """Returns whether it gave a table."""
    path.write_bytes(content)
    try:
        read_inputs(path, ["t"], times=["t"])
    except ValueError as error:
        assert "\n" not in str(error), content
    try:
        table = read_table(path)
    except ValueError as error:
        assert "\n" not in str(error), content
        return False
    assert np.isfinite(table.y).all() and table.X.notna().all(axis=None), content
    return True


def damaged(content, pieces, draw):
    for _ in range(draw.randint(1, 5)):
        place = draw.randrange(len(content) + 1)
        content = content[:place] + draw.choice(pieces) + content[place + draw.choice([0, 0, 1, 5, 200]) :]
    return content


@pytest.mark.filterwarnings("error")
def test_text(tmp_path):
    draw, read = random.Random(0), 0
    for _ in range(ROUNDS):
        read += survives(tmp_path / "t.csv", damaged(draw.choice(TEXTS), PIECES, draw).encode())
        separator, width, pieces = draw.choice(",;\t "), draw.randint(1, 4), [*draw.sample(PIECES, 4), "1", "t", ""]
        lines = [separator.join(draw.choices(pieces, k=width)) for _ in range(draw.randint(1, 6))]
        survives(tmp_path / "t.csv", "\n".join(lines).encode())
    assert read > ROUNDS / 3  # most damage leaves a table


def test_workbooks(tmp_path):
    draw, whole = random.Random(0), io.BytesIO()
    book = workbook(["x", "y"], *XY, [1, "=A2"])
    book.active.merge_cells("A2:A3")
    book.save(whole)
    with zipfile.ZipFile(whole) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert survives(tmp_path / "t.xlsx", whole.getvalue())
    for _ in range(ROUNDS // 6):
        survives(tmp_path / "t.xlsx", damaged(whole.getvalue(), [b"", b"\xff"], draw))
        victim, packed = draw.choice(["xl/worksheets/sheet1.xml"] * 9 + list(parts)), io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, damaged(part, [b"9", b"Z", b""], draw) if name == victim else part)
        survives(tmp_path / "t.xlsx", packed.getvalue())


def test_arrays(tmp_path):
    draw = random.Random(0)
    arrays = [np.array(XY), np.ones(3), np.ones((2, 2, 2)), np.ones((0, 2)), np.array(1.0), np.array([["a"]])]
    for array in [*arrays, np.ones((3, 2), complex), np.ones(3, "f8,i4"), np.ones(3, "f8,(2,)f8")]:
        np.save(whole := io.BytesIO(), array)
        assert survives(tmp_path / "t.npy", whole.getvalue()) or array is not arrays[0]
        for _ in range(ROUNDS // 20):
            survives(tmp_path / "t.npy", damaged(whole.getvalue(), [b"", b"9", b"(", b"'", b"\xff"], draw))
