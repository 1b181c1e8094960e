"""One analysis from a file to a result, by the keys of `INFER`. The command and the app both go through it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from t4sr.runtime.lazy import pd

if TYPE_CHECKING:  # each loads when it is needed, so that the demo and the app's first page come soon
    from t4sr.api.settings import Settings
    from t4sr.data.dataset import Dataset
    from t4sr.data.series import Series
    from t4sr.results.result import Result
    from t4sr.runtime.run import Run
    from t4sr.search.context import Proposer
    from t4sr.tables.changes import Changes
    from t4sr.tables.series import SeriesTable
    from t4sr.tables.table import Table

WRITING = ("sheet", "decimal", "encoding", "dayfirst", "across", "replicates")
STEERING = ("operators", "guesses", "constraints", "template", "experiment", "resume_path")
_FOR_TABLES = ("target", "trials", "absolute_sigma", "dimensional_constants")
_FOR_SERIES = ("states", "order", "autonomous", "between", "doses")


@dataclass(frozen=True)
class Analysis:
    """`conf/transformer4sr.yaml` documents each key."""

    data_path: str | None = None
    target: str | None = None
    inputs: Sequence[str] | None = None
    uncertainty: str | None = None
    absolute_sigma: bool = False
    trials: str | None = None
    noise: str | None = None
    group: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    encoding: str | None = None
    dayfirst: bool | None = None
    across: bool | None = None
    replicates: bool | None = None
    ignore: Sequence[str] | None = None
    leave_out: Sequence[int] | None = None
    corrections: Sequence[Sequence[Any]] | None = None
    time: str | None = None
    states: Sequence[str] | None = None
    order: int = 1
    autonomous: bool = True
    between: Any = None
    doses: str | None = None
    formula: str | None = None
    varying: Sequence[str] | None = None
    time_limit: float = 10
    work_limit: float | None = None
    operators: Sequence[str] | None = None
    functions: Sequence[str] | None = None
    max_size: int = 60
    guesses: Sequence[str] | None = None
    catalogue: bool | str = True
    network: bool = True
    n_jobs: int = 1
    resume_path: str | None = None
    experiment: str | None = None
    units: Mapping[str, str | None] = field(default_factory=dict)
    dimensional_constants: bool = True
    constraints: Sequence[str] | None = None
    template: Any = None
    seed: int = 2024

    @property
    def stated(self) -> dict[str, Any]:
        """The keys that are not at their defaults."""
        usual = vars(Analysis())
        return {key: value for key, value in vars(self).items() if value != usual[key]}

    @property
    def writing(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in WRITING}

    def settings(self, verbose: bool = False) -> Settings:
        from t4sr.api.settings import Settings, as_list
        from t4sr.results.saved import load_result

        if self.time is None and self.stated.keys() & _FOR_SERIES:
            raise ValueError("INFER.states, order, autonomous, between and doses need INFER.time, the column of times")
        if self.formula is None and self.varying is not None:
            raise ValueError(
                "INFER.varying needs INFER.formula; a search leaves it to the evidence which constants vary"
            )
        if self.formula is not None:
            for key in self.stated.keys() & STEERING:
                raise ValueError(f"INFER.{key} steers a search, and with INFER.formula there is none")
            if not (isinstance(self.formula, str) and self.formula and self.data_path):
                raise ValueError("INFER.formula takes a model's name or a formula, and needs INFER.data_path")
        keys = {key: value for key, value in vars(self).items() if key in Settings.__dataclass_fields__}
        keys |= {key: as_list(keys[key]) for key in ("guesses", "constraints")}
        keys |= {key: as_list(keys[key]) for key in ("operators", "varying") if keys[key] is not None}
        if isinstance(self.catalogue, str):  # a worker may have another working folder
            keys["catalogue"] = str(Path(self.catalogue).expanduser().resolve())
        return Settings(**keys, verbose=verbose, earlier=load_result(self.resume_path) if self.resume_path else None)

    def _names(self, key: str) -> list[str]:
        value = getattr(self, key)
        return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))

    def _changes(self) -> Changes:
        from t4sr.tables.changes import Changes

        try:
            corrections = [(int(row), str(name), str(text)) for row, name, text in self.corrections or ()]
        except (TypeError, ValueError):
            raise ValueError("INFER.corrections lists a row, a column and its text, as in [[3,rate,35.2]]") from None
        return Changes(corrections, self._names("ignore"))

    def cells(self) -> pd.DataFrame:
        """The table as it was read, before its columns get their roles: texts, indexed by the rows' numbers."""
        from t4sr.tables.finding import find_files
        from t4sr.tables.formats import open_sheet
        from t4sr.tables.replicates import with_replicates_stacked
        from t4sr.tables.runs import FILE
        from t4sr.tables.sheet import Writing

        keys = ("time", "states", "inputs") if self.time else ("target", "inputs")
        named = [name for key in (*keys, "uncertainty", "group", "trials") for name in self._names(key)]
        files, changes, parts = find_files(str(self.data_path)), self._changes(), []
        for name, path in files.items():
            sheet = open_sheet(path, Writing(**self.writing), named)
            sheet = changes.applied(with_replicates_stacked(sheet, named, as_runs=bool(self.time)))
            columns = ({FILE: name} if len(files) > 1 else {}) | sheet.cells
            parts.append(pd.DataFrame(columns, changes.row_numbers(sheet).to_numpy(), dtype=object))
            changes = changes._replace(rows_before=changes.rows_before + len(sheet.lines))
        return pd.concat(parts).fillna("")

    def read(self) -> Table | SeriesTable:
        """With the rows of `leave_out` still in it."""
        from t4sr.tables.finding import find_files, names_several
        from t4sr.tables.runs import read_runs
        from t4sr.tables.series import read_series
        from t4sr.tables.table import read_table

        options = self.writing
        options |= {"uncertainty": self.uncertainty, "group": self.group, "changes": self._changes()}
        path, inputs = str(self.data_path), self._names("inputs")
        if self.time is not None:
            for key in self.stated.keys() & _FOR_TABLES:
                raise ValueError(f"INFER.{key} is for tables, and cannot be honoured with INFER.time")
            if not self.data_path:
                raise ValueError("INFER.time needs INFER.data_path, the file that holds the time series")
            if names_several(path):
                raise ValueError("a time series must be in one file; put its runs one under another, with a label")
            return read_series(path, str(self.time), self._names("states"), inputs, **options)
        if names_several(path):
            return read_runs(find_files(path), self.target, inputs or None, trials=self.trials, **options)
        return read_table(path, self.target, inputs or None, trials=self.trials, **options)

    def kept(self, table: Any) -> Any:
        """What `read` gave, less the rows of `leave_out`."""
        rows = [*self._names("leave_out"), *(str(own[0]) for own in self._changes().corrections)]
        if unknown := [row for row in rows if not (row.isdecimal() and 1 <= int(row) <= table.rows_read)]:
            raise ValueError(f"there is no row {unknown[0]} to leave out or correct; they are 1 to {table.rows_read}")
        return table.without(list(map(int, self._names("leave_out"))))

    def series(self, table: SeriesTable) -> tuple[Series, Dataset]:
        from t4sr.data.series import time_series

        shape = self.order, self.autonomous, table.sample_weight, self.between
        series = time_series(table.t, table.states, table.runs, table.inputs, *shape)
        rows = series.as_table(self.units, table.units)
        return series, replace(rows, notes=(*table.notes, *rows.notes), lines=table.t.index.to_numpy())

    def checked(self, table: Any) -> Dataset:
        """The rows as a fit gets them. In a time series the time is the first input, and y has all states."""
        from t4sr.data.validation import training_data

        if self.time is not None:
            return self.series(table)[1]
        return training_data(table, absolute_sigma=self.absolute_sigma, units=self.units)

    def _doses(self, table: SeriesTable) -> Any:
        from t4sr.tables.dosing import read_doses

        if self.doses is None:
            return table.doses
        if table.doses is not None:
            raise ValueError(f"{self.data_path} has dosing rows, and INFER.doses gives others; keep one of the two")
        unit, group = table.units.get(table.t.name, ""), None if table.runs is None else table.runs.name
        return read_doses(self.doses, table.t.name, unit, group, **self.writing | {"sheet": None})

    def fit(self, table: Any, load_proposer: Callable[[], Proposer], run: Run, verbose: bool = False) -> Result:
        """`table` is what `kept` gave."""
        if self.time is None:
            from t4sr.api.discover import discover_in_table

            return discover_in_table(table, load_proposer, self.settings(verbose), self.seed, self.units, run)
        from t4sr.api.discover_system import discover_system

        series, rows = self.series(table)
        settings, started = self.settings(verbose), time.perf_counter()
        return discover_system(series, rows, load_proposer, settings, self.seed, started, run, self._doses(table))
