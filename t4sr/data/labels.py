"""The labels of groups. Two are the same if they read the same, so 1, 1.0 and "1" name one group."""

from __future__ import annotations

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from t4sr.runtime.arrays import IntArray
from t4sr.runtime.lazy import pd

Label = str | int | float
MAX_GROUPS = 5000
UNSEEN = -1


def _plain(label: Any) -> Label:
    label = label.item() if isinstance(label, np.number | np.bool_) and label.dtype.kind != "m" else label
    return label if isinstance(label, int) or (isinstance(label, float) and np.isfinite(label)) else str(label)


def label_text(label: Label) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def _rank(label: Label) -> tuple[float, list[Any], str]:
    """Numbers first, and run2 before run10."""
    parts = [part.zfill(20) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", label_text(label)))]
    return (float(label) if isinstance(label, Real) else np.inf), parts, label_text(label)


def _factorised(groups: Any, rows: int) -> tuple[IntArray, list[Label]]:
    """A missing label gets `UNSEEN`."""
    if isinstance(groups, pd.DataFrame | np.ndarray) and groups.ndim == 2 and groups.shape[1] == 1:
        groups = pd.DataFrame(groups).iloc[:, 0]
    if isinstance(groups, str | set | dict) or getattr(groups, "ndim", 1) != 1 or np.shape(groups)[:1] != (rows,):
        raise ValueError(f"groups must hold one label for each of the {rows} rows")
    try:
        codes, found = pd.factorize(pd.Series(groups))
    except TypeError:
        raise ValueError("each label in groups must be a text or a number") from None
    return codes.astype(np.int64), [_plain(label) for label in found]


def coded(groups: Any, rows: int, kept: IntArray, may_all_differ: bool = False) -> tuple[IntArray, list[Label]]:
    """For the rows that are kept: the place of each one's label among the labels, and those, in order."""
    codes, found = _factorised(groups, rows)
    if (lacking := kept[codes[kept] == UNSEEN]).size:
        raise ValueError(f"groups lacks a label, first in row {lacking[0]} (counted from 0)")
    if len(used := np.unique(codes[kept])) > MAX_GROUPS:
        raise ValueError(f"there are {len(used):,} groups, and the limit is {MAX_GROUPS:,}")
    labels = sorted({label_text(found[code]): found[code] for code in used}.values(), key=_rank)
    if len(labels) == len(kept) and not may_all_differ:
        raise ValueError("every row has a label of its own; a group is a run of several rows")
    return places(found, labels)[codes[kept]], labels


def places(wanted: Sequence[Any], labels: Sequence[Label]) -> IntArray:
    """A file's 10.0 is read as a number, and still finds a label that was fitted as the text "10.0"."""
    known = {label_text(float(own)): j for j, own in enumerate(labels) if re.fullmatch(r"-?\d+\.\d+", str(own))}
    known |= {label_text(label): place for place, label in enumerate(labels)}
    return np.array([known.get(label_text(_plain(label)), UNSEEN) for label in wanted], np.int64)


def places_by_row(groups: Any, rows: int, labels: Sequence[Label]) -> IntArray:
    """`groups` is a label for each row, or one for all."""
    if groups is None:
        return np.full(rows, UNSEEN)
    if pd.api.types.is_scalar(groups):
        return places([groups], labels).repeat(rows)
    codes, found = _factorised(groups, rows)
    return np.append(places(found, labels), UNSEEN)[codes]
