"""What the command works out from a law on request: derived quantities, comparisons, and inputs for given outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from t4sr.data.labels import UNSEEN, places
from t4sr.results.derived import rows_of
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.rounding import significant
from t4sr.results.summary import MOST_GROUPS, Section, aligned, interval_section
from t4sr.runtime.lazy import pd
from t4sr.runtime.outputs import COMPARED_FILE, DERIVED_FILE, INVERTED_FILE

_INVERTED = ["y", "x", "low", "high", "extrapolated"]


class Request(NamedTuple):
    expressions: Sequence[str]
    levels: Sequence[float]
    at: Mapping[str, float]
    readings: int | None
    compared: Sequence[str] = ()
    unknowns: str | None = None  # a file of levels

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


def follow_up(result: Findings, request: Request) -> tuple[dict[str, pd.DataFrame], str]:
    """Tables by the names of their files, and the first of their rows as text."""
    law, tables, lines = result.law, {}, []
    if request.expressions:

        def derived(group: Any) -> pd.DataFrame:
            return law.derive(*request.expressions, group=group).reset_index(names="expression")

        tables[DERIVED_FILE] = table = _for_each_group(law, derived)
        shown = table[: MOST_GROUPS * len(request.expressions)]
        names = shown.iloc[:, :-4].astype(str).agg(": ".join, axis=1)
        lines += aligned(interval_section("Derived, given the form", rows_of(shown.iloc[:, -4:].set_axis(names))))
    if request.compared:
        frames = {text: law.compare(text) for text in request.compared}
        tables[COMPARED_FILE] = table = pd.concat(frames, names=["constant"]).reset_index("constant")
        lines += aligned(_compared_section(table[: 2 * MOST_GROUPS]))
    if request.unknowns:
        tables[INVERTED_FILE], notes = _read_off(result, request)
        lines += [*notes, *aligned(_inverted_section(tables[INVERTED_FILE][: 2 * MOST_GROUPS]))]
    if request.levels:
        tables[INVERTED_FILE] = table = _for_each_group(
            law, lambda group: law.invert(request.levels, request.at, request.readings, group=group)
        )
        lines += aligned(_inverted_section(table[: MOST_GROUPS * len(request.levels)]))
    return tables, "\n".join(lines)
