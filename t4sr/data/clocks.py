"""Dates, clock times and durations as numbers: the time since an origin, in a unit that suits their span."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import pd

_SECONDS = {"years": 365.25 * 86400, "days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0}
_FEWEST_UNITS = 5  # in the span
_ROUND = {"years": "D", "days": "D", "hours": "h", "minutes": "min", "seconds": "s"}


def as_times(column: pd.Series) -> pd.Series | None:
    """With a dtype of dates or of durations, if it holds those. Zoned dates are in UTC."""
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else None
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if column.dtype.kind == "M" or kind in ("date", "datetime", "datetime64"):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    if kind == "time":
        return pd.to_timedelta(column.map(datetime.time.isoformat, na_action="ignore"))
    return pd.to_timedelta(column) if column.dtype.kind == "m" or kind == "timedelta" else None


class Clock(NamedTuple):
    origin: str | None  # a date; none for durations and times of day
    unit: str
    starts: Sequence[float] = ()  # of the groups, if each has its time counted from its own

    @classmethod
    def for_times(cls, times: pd.Series) -> Clock:
        span = (times.max() - times.min()).total_seconds()
        unit = next((unit for unit, seconds in _SECONDS.items() if span >= _FEWEST_UNITS * seconds), "seconds")
        return cls(str(times.min().floor(_ROUND[unit])) if times.dtype.kind == "M" else None, unit)

    @classmethod
    def for_runs(cls, times: pd.Series, groups: IntArray) -> Clock | None:
        """For runs that were made one after another. None if any two overlap, or one has only one time."""
        firsts, lasts = (times.groupby(groups).agg(end) for end in ("min", "max"))
        if (firsts == lasts).any() or (np.sort(firsts)[1:] <= np.sort(lasts)[:-1]).any():
            return None
        clock = cls(cls.for_times(times).origin, cls.for_times(times[groups == (lasts - firsts).argmax()]).unit)
        return clock._replace(starts=tuple(clock.elapsed(firsts).tolist()))

    def since_starts(self, elapsed: FloatArray, groups: IntArray) -> FloatArray:
        """Rows of no known group are taken for one new run."""
        new = np.nanmin(elapsed[groups < 0], initial=np.inf)
        return elapsed - np.append(self.starts, new)[groups] if self.starts else elapsed

    def elapsed(self, times: pd.Series) -> FloatArray:
        if (times.dtype.kind == "M") != (self.origin is not None):
            raise ValueError(
                f"{times.name!r} was fitted on {'dates' if self.origin else 'durations'}; give it as those"
            )
        durations = times - pd.Timestamp(self.origin) if self.origin else times
        return (durations / pd.Timedelta(seconds=_SECONDS[self.unit])).to_numpy(float)

    def __str__(self) -> str:
        if self.starts:
            return f"in {self.unit} since the first row of its group"
        return f"in {self.unit} since {self.origin}" if self.origin else f"in {self.unit}"
