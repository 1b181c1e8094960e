"""What the command works out from a law on request: expressions of its constants, and inputs for given outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from t4sr.results.derived import rows_of
from t4sr.results.law import Law
from t4sr.results.rounding import significant
from t4sr.results.summary import MOST_GROUPS, Section, aligned, interval_section
from t4sr.runtime.lazy import pd
from t4sr.runtime.outputs import DERIVED_FILE, INVERTED_FILE


class Request(NamedTuple):
    expressions: Sequence[str]
    levels: Sequence[float]
    at: Mapping[str, float]
    readings: int | None

    def checked(self) -> Request:
        if not all(isinstance(value, Real) for value in [*self.levels, *self.at.values()]):
            raise ValueError("INFER.invert and INFER.at take numbers, as in INFER.invert=[0.5,2] +INFER.at.T=300")
        return self


def _for_each_group(law: Law, work: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
    if law.group_constants.empty:
        return work(None)
    frames = {label: work(label) for label in law.group_constants.index}
    return pd.concat(frames, names=["group"]).reset_index("group").reset_index(drop=True)


def _inverted_section(table: pd.DataFrame) -> Section:
    rows: list[Any] = []
    for row in table.itertuples():
        reach = min(row.high - row.x, row.x - row.low) / 2
        cells = [significant(row.x, reach), f"{significant(row.low, reach)} to {significant(row.high, reach)}"]
        cells = ["never reached", ""] if pd.isna(row.x) else cells
        rows.append([str(getattr(row, "group", "")), f"{row.y:g}", *cells, "extrapolated" * row.extrapolated])
    return Section("Where the law reaches each y", ["", "y", "x", "95% interval", ""], rows)


def follow_up(law: Law, request: Request) -> tuple[dict[str, pd.DataFrame], str]:
    """Tables by the names of their files, and the first of their rows as text."""
    tables, lines = {}, []
    if request.expressions:

        def derived(group: Any) -> pd.DataFrame:
            return law.derive(*request.expressions, group=group).reset_index(names="expression")

        tables[DERIVED_FILE] = table = _for_each_group(law, derived)
        shown = table[: MOST_GROUPS * len(request.expressions)]
        names = shown.iloc[:, :-4].astype(str).agg(": ".join, axis=1)
        lines += aligned(interval_section("Derived, given the form", rows_of(shown.iloc[:, -4:].set_axis(names))))
    if request.levels:
        tables[INVERTED_FILE] = table = _for_each_group(
            law, lambda group: law.invert(request.levels, request.at, request.readings, group=group)
        )
        lines += aligned(_inverted_section(table[: MOST_GROUPS * len(request.levels)]))
    return tables, "\n".join(lines)
