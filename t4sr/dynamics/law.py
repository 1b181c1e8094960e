"""One fitted system of differential equations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from t4sr.arrays import FloatArray, IntArray
from t4sr.dynamics.integrator import Lanes, integrate
from t4sr.dynamics.noise import Noise
from t4sr.dynamics.series import Run, Variables, as_numbers, filled
from t4sr.dynamics.system import roots, ties_by_rate
from t4sr.expression.formula import Formula
from t4sr.expression.operators import ADD
from t4sr.expression.parse import quoted
from t4sr.expression.writing import Written
from t4sr.fitting.clocks import Clock
from t4sr.fitting.estimate import Estimate
from t4sr.results import derived
from t4sr.results.encoding import estimate_from_json, estimate_to_json
from t4sr.results.rounding import resolutions, significant
from t4sr.tables.names import units_in
from t4sr.validation import by_name

if TYPE_CHECKING:
    import sympy

FORMAT = 1
_TOLERANCE, _MOST_STEPS, _NUDGE = 1e-9, 300_000, 1e-7


class Pieces(NamedTuple):
    """Where the fit's integration starts afresh. The first piece of a run starts with it."""

    runs: IntArray
    times: FloatArray
    starts: FloatArray  # [piece, integrated variable]
    spreads: FloatArray  # [piece, variable, direction]: the directions of the constants' `spread`, then their own


@dataclass(repr=False, eq=False)
class SystemLaw:
    """A rate for each state, with constants and their errors. The errors hold if the form is right."""

    _estimate: Estimate  # of the sum of the rates
    _variables: Variables
    _noise: Noise
    _pieces: Pieces
    _sizes: FloatArray  # the spread of each integrated variable
    names: list[str | None]  # of each rate in the catalogue
    r2: float  # of the fitted paths, with the states weighted alike
    support: float | None = None  # its probability against the chosen system's

    @property
    def _constant_names(self) -> list[str]:
        return list(self._estimate.model.names)

    @property
    def size(self) -> int:
        """Operators, variables and numbers."""
        return self._estimate.formula.size - len(self.names) + 1

    @property
    def constants(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% interval."""
        estimate = self._estimate
        return derived.as_frame(
            self._constant_names, derived.intervals(estimate, estimate.model.values, estimate.errors)
        )

    def derive(self, *expressions: str) -> pd.DataFrame:
        """Like `constants`, for expressions of them such as `"log(2)/k"`."""
        return derived.derive(self._estimate, self._constant_names, expressions)

    def _first_piece(self, run: int) -> int:
        return int(np.argmax(self._pieces.runs == run))

    def _starts(self, run: int) -> pd.DataFrame:
        piece = self._first_piece(run)
        errors = np.hypot.reduce(self._pieces.spreads[piece], axis=1)
        return derived.as_frame(
            self._variables.integrated, derived.intervals(self._estimate, self._pieces.starts[piece], errors)
        )

    @property
    def _formulas(self) -> list[Formula]:
        formula = self._estimate.model.free_part().formula
        return [formula.subtree(root) for root in roots(formula, len(self.names))]

    def _written(self, constants: str) -> list[Written]:
        """Each rate, with the constants "named", "rounded" or "full"."""
        model, texts = self._estimate.model, self._constant_names
        if constants != "named":
            with np.errstate(all="ignore"):
                pairs = zip(model.values.tolist(), resolutions(self._estimate, 0.0).tolist(), strict=True)
            texts = [significant(value, error) if constants == "rounded" else repr(value) for value, error in pairs]
        by_rate = zip(self._formulas, ties_by_rate(model, len(self.names)), self.names, strict=True)
        return [
            Written(formula, self._variables.names, [texts[j] for j in ties if model.free[j]], bool(name))
            for formula, ties, name in by_rate
        ]

    @property
    def _left_sides(self) -> list[str]:
        return [quoted(name) + "'" * self._variables.order for name in self._variables.states]

    def sympy(self) -> list["sympy.Expr"]:
        """The rate of each state. In a system of the second order it is the acceleration, and `x_dot` a velocity."""
        from t4sr.expression.symbolic import to_sympy

        return [to_sympy(formula, self._variables.names) for formula in self._formulas]

    def latex(self, rounded: bool = False) -> list[str]:
        """The rate of each state."""
        return [rate.latex() for rate in self._written("rounded" if rounded else "full")]

    def _paths(
        self,
        run: Run,
        start: FloatArray,
        start_spread: FloatArray | None = None,
        most_steps: int = _MOST_STEPS,
        tolerance: float = _TOLERANCE,
    ) -> tuple[FloatArray, FloatArray]:
        """At the run's times [time, variable], with their standard deviations if the start has a spread."""
        values, count = self._estimate.model.values, len(self._estimate.spread)
        if start_spread is None:
            start_spread, spread = np.empty((len(start), 0)), np.empty((count, 0))
        else:
            spread = np.pad(self._estimate.spread, ((0, 0), (0, len(start))))
        moves = np.vstack([spread, start_spread])
        shares = _NUDGE / (np.abs(moves) / (np.r_[np.abs(values), self._sizes] + 1e-300)[:, None]).max(
            axis=0, initial=1e-200
        )
        own = np.r_[values, start][:, None] + np.c_[np.zeros(len(moves)), moves * shares]
        times, drive = (a[..., None].repeat(own.shape[1], axis=-1) for a in (run.t, run.drive_at(run.t)))
        lanes, sizes = Lanes(times, drive, own[count:], own[:count]), 0.1 * self._sizes + 1e-6 * np.abs(start)
        paths = integrate(self._estimate.model, len(self.names), lanes, sizes, tolerance, most_steps + 4 * len(run.t))[
            0
        ]
        return paths[..., 0], np.hypot.reduce((paths[..., 1:] - paths[..., :1]) / shares, axis=-1, initial=0.0)

    def _read_inputs(self, t: FloatArray, inputs: Any) -> FloatArray:
        names = self._variables.inputs
        if inputs is None and not names:
            return np.empty((len(t), 0))
        if not names:
            raise ValueError("inputs were given, but the system has none")
        inputs = by_name(inputs, names, units_in(names))
        if inputs is None or (values := as_numbers(inputs, "inputs")).shape != (len(t), len(names)):
            raise ValueError(f"give inputs: a value of {', '.join(names)} at each of the {len(t)} times")
        return filled(t, values, names)

    def _read_start(self, start: Any) -> FloatArray:
        names = self._variables.integrated
        if isinstance(start, dict | pd.Series):
            start = pd.DataFrame([dict(start)])
        try:
            start = by_name(start, names, units_in(names))
        except ValueError as error:
            raise ValueError(f"start needs a value for each of {', '.join(names)}: {error}") from None
        values = as_numbers(np.ravel(start), "start")[:, 0]
        if len(values) != len(names) or np.isnan(values).any():
            raise ValueError(f"start needs a value for each of {', '.join(names)}")
        return values

    def simulate(self, t: Any, start: Any = None, return_std: bool = False, inputs: Any = None) -> Any:
        """The states [time, state] from `start` at the first time; NaN from where the system blows up.

        Without a `start`, it goes on from the fitted start of the first run. `inputs` has a row for each time. The
        standard deviation is that of a new measurement, given the form.
        """
        times, variables = self._variables.elapsed(t), self._variables
        if not len(times) or (np.diff(times) < 0).any():
            raise ValueError("t must hold at least one time, and never go backwards")
        driven, added = self._read_inputs(times, inputs), 0
        if start is None:
            first, start, spread = (part[self._first_piece(0)] for part in self._pieces[1:])
            if added := int(times[0] != first):
                if times[0] < first or variables.inputs:
                    raise ValueError(f"give a start, or begin at the first measured time, {first:g}")
                times, driven = np.append(first, times), np.empty((len(times) + 1, 0))
        else:
            start, spread = self._read_start(start), np.zeros_like(self._pieces.spreads[0])
        run = Run(times, np.empty((len(times), 0)), variables.drive(times, driven))
        with np.errstate(all="ignore"):
            paths, doubt = (
                a[added:, : len(self.names)] for a in self._paths(run, start, spread if return_std else None)
            )
        return (paths, np.hypot(doubt, self._noise.scales * self._noise.size_at(paths))) if return_std else paths

    def __repr__(self) -> str:
        pairs = zip(self._left_sides, self._written("rounded"), strict=True)
        return ", ".join(f"{left} = {rate.text()}" for left, rate in pairs)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, **variables_to_json(self._variables), **law_to_json(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(law_from_json(state, variables_from_json(state))))


def variables_to_json(variables: Variables) -> dict[str, Any]:
    return variables._asdict() | {"clock": variables.clock and variables.clock._asdict()}


def variables_from_json(saved: dict[str, Any]) -> Variables:
    if saved["format"] > FORMAT:
        raise ValueError(f"it is in format {saved['format']}, and this release reads systems up to {FORMAT}")
    if saved["order"] not in (1, 2) or not saved["states"]:
        raise ValueError("its order or its states are damaged")
    states, inputs = ([str(name) for name in saved[key]] for key in ("states", "inputs"))
    clock = saved["clock"] and Clock(**saved["clock"])
    return Variables(str(saved["time"]), states, inputs, int(saved["order"]), bool(saved["autonomous"]), clock)


def law_to_json(law: SystemLaw) -> dict[str, Any]:
    return {
        "system": repr(law),
        "names": law.names,
        "r2": law.r2,
        "support": law.support,
        "constants": law.constants.rename_axis("name").reset_index().to_dict("records"),
        **estimate_to_json(law._estimate),
        "knees": law._noise.knees.tolist(),
        "scatters": law._noise.scales.tolist(),
        "sizes": law._sizes.tolist(),
        "pieces": {name: part.tolist() for name, part in law._pieces._asdict().items()},
    }


def law_from_json(saved: dict[str, Any], variables: Variables) -> SystemLaw:
    estimate, count, width = (
        estimate_from_json(saved | {"named": True}, len(variables.names), 0),
        len(variables.states),
        len(variables.integrated),
    )
    if (estimate.formula.tokens[np.array(roots(estimate.formula, count)[:-1], int) - 1] != ADD).any():
        raise ValueError("a system does not have a rate for each state")
    knees, scales = (np.array(saved[key], float).reshape(count) for key in ("knees", "scatters"))
    runs, directions = np.array(saved["pieces"]["runs"], np.int64), len(estimate.spread) + width
    shapes = {"times": (), "starts": (width,), "spreads": (width, directions)}
    pieces = Pieces(
        runs, *(np.array(saved["pieces"][key], float).reshape(len(runs), *shape) for key, shape in shapes.items())
    )
    if 0 not in runs or np.isnan(pieces.times).any():
        raise ValueError("a system's starts are damaged")
    names = [name and str(name) for name, _ in zip(saved["names"], range(count), strict=True)]
    noise, sizes = (
        Noise(np.nan_to_num(knees, nan=np.inf, posinf=np.inf), scales),
        np.array(saved["sizes"], float).reshape(width),
    )
    support = None if saved["support"] is None else float(saved["support"])
    return SystemLaw(estimate, variables, noise, pieces, sizes, names, float(np.array(saved["r2"], float)), support)
