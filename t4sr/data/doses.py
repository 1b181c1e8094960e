"""Amounts that are added to a state at an instant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from t4sr.data.labels import UNSEEN, Label, places
from t4sr.data.series import Variables, as_numbers
from t4sr.data.validation import as_pandas
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd
from t4sr.tables.dosing import NOT_HONOURED
from t4sr.tables.names import meant, name_and_unit
from t4sr.tables.units import converter

MAX_DOSES = 20_000


def _states(given: Any, count: int, names: list[str]) -> list[int]:
    """A whole number counts the equations from 1, as compartments are counted."""
    known: dict[Any, int] = {str(j + 1): j for j in range(len(names))} | {name: j for j, name in enumerate(names)}
    if given is None:
        if len(names) > 1:
            raise ValueError(f"doses needs a column state, to say which of {', '.join(names)} each goes into")
        return [0] * count
    texts = [f"{own:g}" if isinstance(own, float) else str(own) for own in given]
    if unknown := [text for text in texts if text not in known]:
        raise ValueError(f"a dose goes into {unknown[0]!r}, but the states are {', '.join(names)}")
    return [known[text] for text in texts]


def doses_by_run(
    given: Any, variables: Variables, names: list[str], labels: list[Label], units: Mapping[str, str]
) -> list[FloatArray]:
    """Like `Record.doses`, into the variables with these names. With no column `run`, every run gets them all.

    A unit in the name of the times or the amounts is converted to that in `units`, which are the measurements'.
    """
    try:
        frame = pd.DataFrame(as_pandas(given)).rename(columns=str)
    except (TypeError, ValueError):
        raise ValueError("doses must be a table with the columns time, state, amount and run") from None
    time, state, amount, run = (frame.get(meant(key, frame.columns)) for key in ("time", "state", "amount", "run"))
    if time is None or amount is None or len(frame) > MAX_DOSES:
        raise ValueError(f"doses needs the columns time and amount, and may have state and run, in {MAX_DOSES:,} rows")
    for name in frame.columns[frame.columns.str.fullmatch(NOT_HONOURED, case=False)]:
        if np.nan_to_num(as_numbers(frame[name], name)).any():
            raise ValueError(f"cannot honour {name} of the doses: give each dose a row, and an infusion as an input")
    if np.isnan(amounts := as_numbers(amount, "the amount of a dose")).any():
        raise ValueError(f"the dose in row {np.isnan(amounts).argmax()} (counted from 0) has no amount")
    table = np.column_stack([variables.elapsed(time), _states(state, len(frame), names), amounts, 0 * amounts])
    time_unit, unit = (name_and_unit(str(column.name))[1] for column in (time, amount))
    table[:, 0] = converter("time", time_unit, units.get(variables.time), "the doses")(table[:, 0])
    for place in np.unique(table[:, 1]).astype(int):
        into = table[:, 1] == place
        table[into, 2] = converter("amount", unit, units.get(names[place]), "the doses").of_differences(table[into, 2])
    if run is None or (run.nunique() == 1 and (len(labels) == 1)):
        return [table] * len(labels)
    if ((runs := places(run.tolist(), labels)) == UNSEEN).any():
        raise ValueError(f"a dose is for the run {run.iloc[np.argmax(runs == UNSEEN)]!r}, which has no rows")
    return [table[runs == place] for place in range(len(labels))]
