"""What is worked out from a law on request: derived quantities, comparisons, predictions, and inputs for outputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from t4sr.data.labels import UNSEEN, places
from t4sr.results.derived import rows_of
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.panels import main_column
from t4sr.results.rounding import significant
from t4sr.results.summary import MOST_GROUPS, Section, interval_section
from t4sr.runtime.lazy import pd
from t4sr.runtime.outputs import COMPARED_FILE, DERIVED_FILE, INVERTED_FILE, PREDICTED_FILE

_INVERTED = ["y", "x", "low", "high", "extrapolated"]


class Request(NamedTuple):
    expressions: Sequence[str] = ()
    levels: Sequence[float] = ()
    at: Mapping[str, float] = {}
    readings: int | None = None
    compared: Sequence[str] = ()
    unknowns: str | None = None  # a file of levels
    new_rows: Mapping[str, Sequence[float]] = {}  # to predict at, by input; of a system, the times

    def checked(self) -> Request:
        if not all(isinstance(value, Real) for value in [*self.levels, *self.at.values()]):
            raise ValueError("INFER.invert and INFER.at take numbers, as in INFER.invert=[0.5,2] +INFER.at.T=300")
        return self


def _for_each_group(law: Law, work: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
    if law.group_constants.empty:
        return work(None)
    frames = {label: work(label) for label in law.group_constants.index}
    return pd.concat(frames, names=["group"]).reset_index("group").reset_index(drop=True)


def _read_off(result: Findings, request: Request) -> tuple[pd.DataFrame, list[str]]:
    """For each row of the file, with its other cells. It is read off its own group's curve, if it names one."""
    from t4sr.tables.unknowns import read_unknowns

    law, columns, frames = result.law, result.law._columns, []
    others = result.columns if len(law._posterior.formula.columns) > 1 else []
    file = read_unknowns(
        str(request.unknowns), result.target, others, columns.units, columns.group_name if columns.labels else None
    )
    for row, level in enumerate(file.readings):
        at = {**request.at, **file.inputs.iloc[row].dropna().to_dict()}

        def work(group: Any, level: float = level, at: Mapping[str, float] = at) -> pd.DataFrame:
            return law.invert([level], at, request.readings, group=group)

        label = None if file.groups is None or pd.isna(file.groups.iloc[row]) else file.groups.iloc[row]
        if label is not None and places([label], columns.labels)[0] == UNSEEN:
            raise ValueError(
                f"line {file.lines[row]} of {request.unknowns} names the group {label!r}, which was not fitted"
            )
        found = _for_each_group(law, work) if label is None else work(label).assign(group=label)
        cells = file.others.rename(columns=lambda name: f"{name} (given)" if name in (*_INVERTED, "group") else name)
        frames.append(cells.iloc[[row] * len(found)].reset_index(drop=True).join(found))
    table = pd.concat(frames, ignore_index=True)
    return table[[*table.columns.drop(_INVERTED), *_INVERTED]], file.notes


def _compared_section(table: pd.DataFrame) -> Section:
    rows: list[Any] = []
    for row in table.itertuples():
        reach = min(row.high - row.ratio, row.ratio - row.low) / 2
        limits = f"{significant(row.low, reach)} to {significant(row.high, reach)}"
        pair = f"{row.first} / {row.second}{' (borrows)' * row.borrowed}"
        rows.append(
            [row.constant, pair, significant(row.ratio, reach), limits, f"{row.p:.2g}", f"{row.p_adjusted:.2g}"]
        )
    return Section("Groups compared, given the form", ["", "groups", "ratio", "95% interval", "p", "adjusted p"], rows)


def _inverted_section(table: pd.DataFrame) -> Section:
    rows: list[Any] = []
    names = table.iloc[:, : -len(_INVERTED)].astype(str).to_numpy()
    for own, row in zip(names, table[_INVERTED].itertuples(), strict=True):
        reach = min(row.high - row.x, row.x - row.low) / 2
        cells = [significant(row.x, reach), f"{significant(row.low, reach)} to {significant(row.high, reach)}"]
        cells = ["no reading" if pd.isna(row.y) else "never reached", ""] if pd.isna(row.x) else cells
        rows.append([", ".join(own[:3]), f"{row.y:g}", *cells, "extrapolated" if row.extrapolated else ""])
    return Section("Where the law reaches each y", ["", "y", "x", "95% interval", ""], rows)


def _remarks(caught: list[warnings.WarningMessage]) -> list[str]:
    return list(dict.fromkeys(str(own.message) for own in caught if own.category is UserWarning))


def predictions(result: Any, path: str, group: str | None, **written: Any) -> tuple[pd.DataFrame, list[str]]:
    """For each row of a file; and what to know of them."""
    table, labels = result.law._columns.read_file(path, group, **written)
    is_whole, values = table[result.columns].notna().all(axis=1).to_numpy(), np.full((2, len(table)), np.nan)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        if is_whole.any():
            own = labels[is_whole] if isinstance(labels, pd.Series) else labels
            values[:, is_whole] = result.predict(table[is_whole], True, own)
    for name, column in zip((f"predicted {result.target}", "std"), values, strict=True):
        table.insert(len(table.columns), name, column, allow_duplicates=True)
    units = [f"{name} in {unit}" for name, unit in result.law._columns.units.items() if unit not in name]
    return table, ([f"The table has {', '.join(units)}."] if units else []) + _remarks(caught)


def used_inputs(result: Findings) -> list[str]:
    """Those that a prediction needs, with the one that has the most values first."""
    if variables := result.law._columns.variables:
        return [variables.time]
    first = main_column(result)
    return [result.columns[j] for j in dict.fromkeys([first, *result.law._posterior.formula.columns])]


def _predicted(result: Any, new_rows: Mapping[str, Sequence[float]]) -> tuple[pd.DataFrame, Section]:
    if len({len(values) for values in new_rows.values()} - {1}) > 1 or new_rows.keys() != set(used_inputs(result)):
        raise ValueError(f"give one value, or equally many, for each of {', '.join(used_inputs(result))}")
    given = pd.DataFrame(dict(zip(new_rows, np.broadcast_arrays(*map(np.array, new_rows.values())), strict=True)))

    def work(group: Any) -> pd.DataFrame:
        if result.states:
            at = given.sort_values(given.columns[0], ignore_index=True)
            values, deviations = result.simulate(at.iloc[:, 0], return_std=True, group=group)
        else:
            at, middles = given, dict(zip(result.columns, result.law._columns.ranges.mean(axis=1), strict=True))
            inputs = given.reindex(columns=result.columns).fillna(middles)  # of the inputs that it does not use
            values, deviations = np.expand_dims(result.predict(inputs.to_numpy(), True, group), -1)
        found = zip(result.states or [result.target], values.T, deviations.T, strict=True)
        return pd.concat(
            pd.concat([at, pd.DataFrame({"of": own, "predicted": y, "std": std})], axis=1) for own, y, std in found
        )

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        table = _for_each_group(result.law, work)
    rows: list[Any] = [
        [*(f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in cells), significant(y, std)]
        + [f"{significant(y - 2 * std, std)} to {significant(y + 2 * std, std)}"]
        for *cells, y, std in table[: 2 * MOST_GROUPS].itertuples(index=False)
    ]
    header = [*table.columns[:-3], "", "predicted", "95% of new measurements"]
    return table, Section(" ".join(["Predicted.", *_remarks(caught)]), header, rows)


def follow_up(result: Any, request: Request) -> tuple[dict[str, pd.DataFrame], list[Section]]:
    """Tables by the names of their files, and the first of their rows to show."""
    law, tables, sections = result.law, {}, []
    if request.expressions:

        def derived(group: Any) -> pd.DataFrame:
            return law.derive(*request.expressions, group=group).reset_index(names="expression")

        tables[DERIVED_FILE] = table = _for_each_group(law, derived)
        shown = table[: MOST_GROUPS * len(request.expressions)]
        names = shown.iloc[:, :-4].astype(str).agg(": ".join, axis=1)
        sections.append(interval_section("Derived, given the form", rows_of(shown.iloc[:, -4:].set_axis(names))))
    if request.compared:
        frames = {text: law.compare(text) for text in request.compared}
        tables[COMPARED_FILE] = table = pd.concat(frames, names=["constant"]).reset_index("constant")
        sections.append(_compared_section(table[: 2 * MOST_GROUPS]))
    if request.unknowns:
        tables[INVERTED_FILE], notes = _read_off(result, request)
        section = _inverted_section(tables[INVERTED_FILE][: 2 * MOST_GROUPS])
        sections.append(section._replace(title="\n".join([*notes, section.title])))
    if request.levels:
        tables[INVERTED_FILE] = table = _for_each_group(
            law, lambda group: law.invert(request.levels, request.at, request.readings, group=group)
        )
        sections.append(_inverted_section(table[: MOST_GROUPS * len(request.levels)]))
    if request.new_rows:
        tables[PREDICTED_FILE], section = _predicted(result, request.new_rows)
        sections.append(section)
    return tables, sections
