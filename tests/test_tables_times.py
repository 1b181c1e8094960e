"""Dates, clock times and durations as inputs."""

import datetime

import pandas as pd
import pytest
from test_tables import written

from t4sr import read_table
from t4sr.tables.table import read_inputs


def timed(tmp_path, cells, name="when", **options):
    return read_table(written(tmp_path, f"{name}\ty", *(f"{c}\t{n}.5" for n, c in enumerate(cells))), **options)


STAMPS = pd.to_datetime(["2024-01-02 09:30", "2024-01-15 00:05", "2024-03-28 13:00"])


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"]
    + ["%d.%m.%Y %H:%M", "%d-%b-%y %H:%M", "%Y-%m-%dT%H:%MZ"],
)
def test_a_timestamp_is_the_input_if_there_is_no_other(form, separator, tmp_path):
    table = read_table(written(tmp_path, f"when{separator}y", *(f"{s:{form}}{separator}1.5" for s in STAMPS)))
    assert table.X["when"].dtype.kind == "M" and table.X["when"].tolist() == list(STAMPS)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%a, %d %b %Y", "%m/%d/%Y", "%Y%m%d", "%a %b %d 00:00:00 %Y"]
)
def test_dates(form, tmp_path):
    assert timed(tmp_path, STAMPS.strftime(form), "date").X["date"].tolist() == list(STAMPS.normalize())


def test_months_and_distant_years(tmp_path):
    assert timed(tmp_path, ["1610-01", "1610-02"]).X["when"].diff().iloc[1] == pd.Timedelta(days=31)


def test_offsets_give_utc(tmp_path):
    table = timed(tmp_path, ["2024-03-31T01:30:00+01:00", "2024-03-31 03:30 +0200", "2024-03-30T22:00-04:30"])
    assert table.X["when"].tolist() == list(pd.date_range("2024-03-31 00:30", periods=3, freq="60min"))
    assert table.notes == ["Read when in UTC."]


def test_ambiguous_dates_are_not_guessed(tmp_path):
    cells = ["01/02/2024", "01/03/2024", "01/04/2024"]
    with pytest.raises(ValueError, match="'01/02/2024' on line 2 is 2024-02-01 or 2024-01-02; set dayfirst"):
        timed(tmp_path, cells)
    assert timed(tmp_path, cells, dayfirst=True).X["when"].dt.month.tolist() == [2, 3, 4]
    assert timed(tmp_path, cells, dayfirst=False).X["when"].dt.day.tolist() == [2, 3, 4]
    assert timed(tmp_path, cells, "day (dd/mm/yyyy)").X.iloc[:, 0].dt.month.tolist() == [2, 3, 4]
    assert len(read_table(written(tmp_path, "day,x,y", *(f"{cell},1,2" for cell in cells))).y) == 3  # not used


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-30", "2024-02-30", "2024-03-30"], "'2024-02-30' on line 3 is not a date"),
        (["13/01/2024", "01/13/2024", "14/01/2024"], "'01/13/2024' on line 3 is not a date"),
        (["25/03/03", "25/03/04", "25/03/05"], "2003-03-25 or 2025-03-03"),
        (["10:00:00", "noon", "13:00:00"], "'noon' on line 3 is not a time"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "lines 2, 3 name different time zones"),
    ],
)
def test_unclear_times_get_a_message(cells, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        timed(tmp_path, cells)


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("t", ["0:00:00", "0:15:00", "26:00:01.5"], [0, 900, 93601.5]),
        ("t", ["23:59:00", "00:00:30", "00:02:00"], [86340, 86430, 86520]),
        ("t", ["00:02:00", "00:00:30", "23:59:00"], [86520, 86430, 86340]),
        ("t", ["11:30 PM", "12:30 AM", "1:30 am"], [84600, 88200, 91800]),
        ("t", ["20:00:00", "1:00:00", "9:00:00", "5:00:00"], [72000, 3600, 32400, 18000]),
        ("duration", ["20:00:00", "1:00:00", "2:00:00"], [72000, 3600, 7200]),
        ("t", ["0:0:5", "0:00:05:250"], [5, 5.25]),
        ("t", ["9:30", "10:00", "10:30"], [34200, 36000, 37800]),
        ("t (mm:ss)", ["9:30", "10:00", "10:30"], [570, 600, 630]),
        ("t", ["59:58.5", "59:59.5", "00:00.5"], [3598.5, 3599.5, 3600.5]),
        ("t", ["59:30", "1:00:00", "1:00:30"], [3570, 3600, 3630]),
        ("t", ["0 days 01:00:00", "1 day, 0:00:00", "-1 days +23:00:00", "-0:00:05"], [3600, 86400, -3600, -5]),
        ("t", ["45 s", "1 min 30 s", "1h30m", "PT2H"], [45, 90, 5400, 7200]),
    ],
)
def test_clock_times_and_durations(name, cells, seconds, tmp_path):
    assert timed(tmp_path, cells, name).X[name].dt.total_seconds().tolist() == seconds


def test_a_clock_that_goes_back_is_noted(tmp_path):
    assert timed(tmp_path, ["23:00:00", "01:00:00"]).notes == ["Took when to pass midnight on line 3."]
    assert "when goes back on line 4" in timed(tmp_path, ["16:00:00", "17:00:00", "09:00:00"]).notes[0]


def test_times_beside_other_inputs_are_used_when_named(tmp_path):
    path = written(tmp_path, "Time,T,A1", "0:00:00,37,0.1", "0:15:00,37.1,0.2", ",37,0.3", "0:45:00,37,0.4")
    assert list(read_table(path).X) == ["T"] and "inputs=['Time']" in read_table(path).notes[-1]
    table = read_table(path, inputs=["T", "Time"])
    assert list(table.X) == ["Time", "T"] and table.X["Time"].dt.total_seconds().tolist() == [0, 900, 2700]
    inputs = read_inputs(path, ["T", "Time"], times=["Time"])
    assert inputs["Time"].dtype.kind == "m" and inputs["Time"].isna().tolist() == [False, False, True, False]
    with pytest.raises(ValueError, match="'T' .* does not hold dates or times"):
        read_inputs(path, ["T"], times=["T"])
    with pytest.raises(ValueError, match="target 'Time' does not hold numbers"):
        read_table(path, target="Time")


@pytest.mark.parametrize("header", [["when"], []])
def test_a_file_of_new_dates_alone(header, tmp_path):
    path = written(tmp_path, *header, *map(str, STAMPS))
    assert read_inputs(path, ["when"], times=["when"])["when"].tolist() == list(STAMPS)


@pytest.mark.parametrize("separator", [",", " "])
def test_a_date_and_a_clock_time_in_two_columns_are_one_input(separator, tmp_path):
    lines = ["Date,Time,y", *(f"{stamp:%Y-%m-%d,%H:%M:%S},1.5" for stamp in STAMPS)]
    path = written(tmp_path, *(line.replace(",", separator) for line in lines))
    table = read_table(path)
    assert table.X["Date Time"].tolist() == list(STAMPS) and not table.notes
    assert read_inputs(path, ["Date Time"], times=["Date Time"]).equals(table.X)


def test_a_counter_is_the_input_if_there_is_no_other(tmp_path):
    assert timed(tmp_path, [0, 500, 1000], "timestamp").X["timestamp"].tolist() == [0, 500, 1000]
    with pytest.raises(ValueError, match="id is an index; an index is used if inputs names it"):
        timed(tmp_path, [17, 4, 9], "id")


def test_times_in_a_long_file(tmp_path):
    stamps = pd.date_range("2024-01-01", periods=6000, freq="37s")
    assert timed(tmp_path, stamps).X["when"].tolist() == list(stamps)
    assert timed(tmp_path, stamps.time).X["when"].tolist() == list(stamps - stamps[0])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (list(STAMPS), list(STAMPS)),
        ([datetime.time(23), datetime.time(0), datetime.time(1)], pd.to_timedelta([23, 24, 25], "h")),
        ([datetime.time(23), datetime.datetime(1900, 1, 1, 1)], pd.to_timedelta([23, 25], "h")),
        ([datetime.timedelta(hours=n) for n in (20, 1, 30)], pd.to_timedelta([20, 1, 30], "h")),
    ],
)
def test_times_in_a_workbook(stored, expected, tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [("t", "y"), *((value, 1.5) for value in stored)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").X["t"].tolist() == list(expected)
