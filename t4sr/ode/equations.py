"""A system made ready to run: from its constants and starts to its states and outputs."""

from typing import NamedTuple

import numpy as np

from t4sr.data.series import Record
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula, apply
from t4sr.expression.operators import ADD
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.system import roots
from t4sr.ode.integrator import Accuracy, Lanes, integrate
from t4sr.ode.registers import assembled, with_roots_floored
from t4sr.runtime.arrays import FloatArray, IntArray


class Course(NamedTuple):
    """The times that an integration stops at, with what acts on the system. The arrays are those of one lane."""

    times: FloatArray
    drive: FloatArray
    doses: FloatArray
    places: IntArray  # of the times that were asked for

    @classmethod
    def of(cls, run: Record, first: float, t: FloatArray, width: int) -> "Course":
        """From a start at `first`, through the rising times `t` and all that happens in the run until then."""
        doses = run.doses[(first <= run.doses[:, 0]) & (run.doses[:, 0] <= t[-1])]
        rows = np.setdiff1d(run.t[(first < run.t) & (run.t < t[-1])], t) if set(run.ways) - {"time"} else t[:0]
        opening = [first] * bool(first < t[0] or len(doses))
        times = np.concatenate([t, doses[:, 0], rows, opening])
        order = np.lexsort((np.r_[np.zeros(len(t)), 1 - 2 * doses[:, 3], np.full(len(rows) + len(opening), -2)], times))
        places, added = np.argsort(order), np.zeros((len(times) if len(doses) else 0, width))
        added[places[len(t) :][: len(doses)], doses[:, 1].astype(int)] = doses[:, 2]
        return cls(times[order], run.drive_at(times[order]), added, places[: len(t)])

    def lanes(self, starts: FloatArray, constants: FloatArray) -> Lanes:
        times, drive, doses = (part[..., None].repeat(starts.shape[1], axis=-1) for part in self[:3])
        return Lanes(times, drive, doses, starts, constants)


def first_time(run: Record, layout: Layout) -> float:
    return float(min([run.t[0], *run.doses[:, 0]])) if layout.origin is None else layout.origin


class Equations:
    """Its lanes hold the model's free constants.

    A `lenient` one takes roots of what has fallen under 0 as 0. One that `may_be_stiff` then goes on with SciPy.
    """

    def __init__(self, model: Model, layout: Layout, lenient: bool, may_be_stiff: bool) -> None:
        self.layout, self.may_be_stiff, model = layout, may_be_stiff, model.free_part()
        self.width, rates = len(layout.integrated), len(layout.states)
        formula = model.as_inputs(columns := self.width + len(layout.variables.driving))
        formula, self.outputs, self.starts = with_roots_floored(formula) if lenient else formula, [], []
        if layout.equations > rates:
            parts = [formula.subtree(root) for root in roots(formula, layout.equations)]
            self.outputs, self.starts = parts[rates:][: len(layout.outputs)], parts[rates + len(layout.outputs) :]
            formula = apply(ADD, *parts[:rates])
        self.program, self.size = assembled(formula, columns + len(model.bounds), rates), formula.size

    def _evaluated(self, formulas: list[Formula], paths: FloatArray, lanes: Lanes) -> FloatArray:
        """[time, formula, lane], at the first times."""
        constants = np.broadcast_to(lanes.constants, (len(paths), *lanes.constants.shape))
        rows = np.hstack([paths, lanes.drive[: len(paths), 0], constants]).swapaxes(1, 2)
        found = [evaluate(formula, rows.reshape(-1, rows.shape[2])) for formula in formulas]
        return np.reshape(found, (len(formulas), len(paths), -1)).swapaxes(0, 1)

    def started(self, lanes: Lanes, where: FloatArray | bool = True) -> Lanes:
        """With the starts that are stated, in the lanes that begin a run."""
        if not self.starts:
            return lanes
        starts, places = lanes.starts.copy(), self.layout.places(list(self.layout.started))
        starts[places] = np.where(where, self._evaluated(self.starts, starts[None], lanes)[0], starts[places])
        return lanes._replace(starts=starts)

    def solve(self, lanes: Lanes, accuracy: Accuracy, together: int = 0) -> tuple[FloatArray, int]:
        """[time, variable or output, lane], and the steps tried. Every `together` lanes, or all, share their times."""
        paths, steps = integrate(self.program, lanes, accuracy)
        if self.may_be_stiff and steps >= accuracy.most_steps:
            from t4sr.ode.stiff import integrate_stiff

            for first in range(0, paths.shape[2], together := together or paths.shape[2]):
                some = (..., slice(first, first + together))
                again = integrate_stiff(self.program, Lanes(*(part[some] for part in lanes)), accuracy)
                paths[some] = np.where(np.isnan(again), paths[some], again)
                if np.isnan(again[-1, 0, 0]):
                    break
        return np.hstack([paths, self._evaluated(self.outputs, paths, lanes)]) if self.outputs else paths, steps
