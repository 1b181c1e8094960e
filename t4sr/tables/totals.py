"""Finds counts that are out of a total, such as the dead among the exposed."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.names import bare
from t4sr.tables.sheet import Sheet

_OF = r"(?:(?:n|no|nr|num|number|count)[ _.]*(?:of[ _])?|#[ _]?)?"
_TOTAL = re.compile(
    rf"{_OF}(total|tot|trials|tested|exposed|treated|examined|sown|at[ _]risk|attempts)([ _.]\w+)?", re.I
)
_SIZE = re.compile(r"n|size|number|sample[ _]size|subjects|animals", re.I)  # these are also names of quantities
_OUTCOME = re.compile(
    rf"{_OF}(dead|deaths?|died|killed|affected|respon(ded|ding|ders)|success(es)?|positives?|infected|germinated|hatched"
    r"|immobile|events|cases|cured|failed|failures|defective|correct|alive|surviv(ed|ing|ors)|hits)",
    re.I,
)
_REST = re.compile(rf"{_OF}(alive|live|surviv(ed|ing|ors)|unaffected|failures|negatives?|misses)", re.I)


class Totals(NamedTuple):
    counts: str
    column: str
    is_rest: bool = False  # the column holds the others, as `alive` does beside `dead`

    def of(self, file: Sheet) -> pd.Series:
        return file.numbers(self.column) + (file.numbers(self.counts) if self.is_rest else 0)


def _whole(file: Sheet, name: str) -> np.ndarray | None:
    values = file.numeric[name].either
    return values if ((values % 1 == 0) & (values >= 0) | np.isnan(values)).all() else None


def _may_be_out_of(file: Sheet, counts: str, total: str) -> bool:
    parts, wholes = _whole(file, counts), _whole(file, total)
    return parts is not None and wholes is not None and counts != total and not (parts > wholes).any()


def is_outcome(name: str) -> bool:
    return bool(_OUTCOME.fullmatch(bare(name)) or _REST.fullmatch(bare(name)))


def found_totals(file: Sheet, names: list[str], target: str | None, total: str | None) -> Totals | None:
    """Among these columns. `target` and `total` are those that the user has named."""
    outcomes = [name for name in ([target] if target else names) if _OUTCOME.fullmatch(bare(name))]
    if total:
        fitting = [name for name in outcomes or reversed(names) if _may_be_out_of(file, name, total)]
        return Totals(counts, total) if (counts := target or next(iter(fitting), None)) else None
    for counts in [target] if target else outcomes:
        for pattern in (_TOTAL, _SIZE) if counts in outcomes else (_TOTAL,):
            for name in names:
                if pattern.fullmatch(bare(name)) and _may_be_out_of(file, counts, name):
                    return Totals(counts, name)
    pairs = [(counts, name) for counts in outcomes for name in names if name != counts and _REST.fullmatch(bare(name))]
    whole = (pair for pair in pairs if all(_whole(file, name) is not None for name in pair))
    return next((Totals(*pair, True) for pair in whole if not _REST.fullmatch(bare(pair[0]))), None)
