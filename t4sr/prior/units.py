"""Dimensional analysis: the unit that each constant needs for a formula to balance, and what that costs."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression import operators as op
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula, apply, number, variable
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.tables.units import Quantity, quantity

_KIND_COST, _CONSTANT_COST, _ROOT_COST = 3.5, 1.0, 1.5  # of each independent unit, each constant with one, a fraction
_FREE, _RELUCTANT = 1e3, 1e-3  # how readily an unknown takes a unit, beside a constant
_ZERO = 2e-3  # in an exponent
_MOST_GROUPS = 12
_DIMENSIONS = {"[mass]": "kg", "[length]": "m", "[time]": "s", "[current]": "A", "[temperature]": "K"}
_DIMENSIONS |= {"[substance]": "mol", "[luminosity]": "cd"}


class Balance(NamedTuple):
    constants: FloatArray  # [constant, base]
    references: FloatArray  # the same for what each logarithm's argument is silently divided by
    holds: bool


def _balance(model: Model, columns: FloatArray, target: FloatArray) -> Balance:
    """Units are rows of exponents, and NaN where they are not known.

    A node's unit is linear in the unknown ones: a row with the known part first. Sums and functions give equations.
    """
    formula, bases, count = model.formula, len(target), len(model.bounds)
    logs = np.count_nonzero(np.isin(formula.tokens, (op.LOG, op.BY_NAME["log10"].token)))
    unknown = np.flatnonzero(np.isnan(columns[:, 0])).tolist()
    axes = np.eye(bases + count + logs + len(unknown))
    pure, equations, ties, references = 0 * axes[0], [], model.ties.tolist(), list(range(logs))
    stack: list[tuple[FloatArray | None, int]] = []  # None is the unit of 0, which is any
    for node, (token, value) in reversed(list(enumerate(formula.nodes()))):
        operator = op.BY_TOKEN[token]
        operands = [stack.pop() for _ in range(operator.arity)]
        units = [unit for unit, _ in operands if unit is not None] or [pure]
        if token == op.VARIABLE:
            is_known = int(value) not in unknown
            own = columns[int(value)] @ axes[:bases] if is_known else _FREE * axes[-1 - unknown.index(int(value))]
        elif not operands:
            own = axes[bases + ties.pop()] if token == op.CONSTANT else pure if value else None
        elif token == op.MUL:
            own = sum(units)
        elif operator.exponent:
            own = operator.exponent * units[0]
        elif token == op.POW and not (exponent := formula.subtree(operands[1][1])).columns:
            own = np.nan_to_num(evaluate(exponent, np.zeros((1, 1)))[0], posinf=0.0, neginf=0.0) * units[0]
            equations += units[1:]
        elif token in (op.ADD, op.NEG) or (operator.function and operator.function.scale != op.NONLINEAR):
            own = pure if operator.function and operator.function.scale == op.LOST else units[0]
            equations += [units[0] - other for other in units[1:]]
        else:
            is_log = operator.name.startswith("log")
            own = pure
            equations += [units[0] - _RELUCTANT * axes[bases + count + references.pop()]] if is_log else units
        stack.append((own, node))
    if stack[0][0] is not None and not np.isnan(target[0]):
        equations.append(stack[0][0] - target @ axes[:bases])
    system = np.array([pure, *equations])
    solution = np.linalg.lstsq(system[:, bases:], -system[:, :bases], rcond=1e-10)[0]
    holds = bool(np.abs(system[:, bases:] @ solution + system[:, :bases]).max() < _ZERO)
    return Balance(solution[:count], _RELUCTANT * solution[count : count + logs], holds)


def _as_rows(units: Sequence[dict[str, float] | None], bases: list[str]) -> FloatArray:
    return np.array([[np.nan if unit is None else unit.get(base, 0.0) for base in bases] for unit in units])


def _written(exponents: dict[str, float]) -> str:
    """As in kg*m/s^2."""
    sides = [
        [
            name if abs(abs(n) - 1) < _ZERO else f"{name}^{abs(n):.3g}"
            for name, n in exponents.items()
            if sign * n > _ZERO
        ]
        for sign in (1, -1)
    ]
    above, below = ("*".join(side) for side in sides)
    return f"{above or 1}/{f'({below})' if len(sides[1]) > 1 else below}" if below else above


class ConstantUnit(NamedTuple):
    text: str  # empty for a pure number
    dimensions: FloatArray  # by SI's seven
    log_size: float


class Units:
    """Of the search's columns. The last base is the logarithm of a unit's size, so km and m do not balance."""

    def __init__(self, data: Dataset, origins: Origins, allows_constants: bool) -> None:
        own = [
            quantity(data.stated_units[name]) if name in data.stated_units else None
            for name in [*data.names, data.target]
        ]
        self.quantities = [*own[:-1], *(self._of_twin(own[j], j in origins.scales) for j in origins.of), own[-1]]
        self.origins, self.allows_constants = origins, allows_constants
        self.bases = list(dict.fromkeys([*_DIMENSIONS, *(base for one in own if one for base in one.dimensions)]))
        sized = [one and one.dimensions | {"size": one.log_size} for one in self.quantities]
        *columns, self.target = _as_rows(sized, [*self.bases, "size"])
        self.columns = np.array(columns)
        if not allows_constants:
            self._require_balance(data)

    @staticmethod
    def _of_twin(raw: Quantity | None, is_converted: bool) -> Quantity | None:
        """In radians for degrees, and from absolute zero for a temperature."""
        if not (raw and is_converted):
            return raw
        return Quantity({}, 0.0, {}) if raw.is_in_degrees else raw._replace(symbols={"°R" if raw.log_size else "K": 1})

    def _require_balance(self, data: Dataset) -> None:
        if lacking := [name for name in [*data.names, data.target] if name not in data.stated_units]:
            raise ValueError(f"dimensional_constants=False needs the unit of every column, and {lacking[0]} has none")
        if self.monomial(list(range(len(data.names)))) is None:
            raise ValueError(
                f"no formula can balance: no product of the inputs has the unit of {data.target}, "
                f"{data.stated_units[data.target]}; a constant with a unit is needed, so allow dimensional_constants"
            )

    def _balanced(self, model: Model, columns: FloatArray, target: FloatArray) -> Balance:
        return _balance(model._replace(formula=self.origins.with_arguments(model.formula)), columns, target)

    def judge(self, model: Model) -> tuple[float, bool]:
        """The cost of its constants' units in nats, and whether it is allowed."""
        found = self._balanced(model, self.columns, self.target)
        needed = np.vstack([found.constants, found.references])
        needed = needed[(np.abs(needed) > _ZERO).any(axis=1), :-1]  # one that only converts, such as m/km, counts too
        if not len(needed):
            return 0.0, found.holds
        roots = np.count_nonzero((np.abs(needed - np.rint(needed)) > _ZERO).any(axis=1))
        kinds = np.count_nonzero(np.linalg.svd(needed, compute_uv=False) > 5 * _ZERO)
        cost = _KIND_COST * kinds + _CONSTANT_COST * len(needed) + _ROOT_COST * min(roots, 1)
        return float(cost), found.holds and self.allows_constants

    def pure_constants(self, model: Model) -> BoolArray:
        """For each constant, whether the stated units make it a pure number."""
        found = self._balanced(model, self.columns, self.target)
        is_known = not np.isnan(
            [*self.columns[self.origins.with_arguments(model.formula).columns, 0], self.target[0]]
        ).any()
        return (np.abs(found.constants) < _ZERO).all(axis=1) & (found.holds and is_known)

    def _exponents(self, columns: list[int], unit: FloatArray) -> FloatArray | None:
        """Of a product of these columns that has this unit."""
        dimensions = self.columns[columns, :-1].T
        exponents = np.linalg.lstsq(dimensions, unit[:-1], rcond=None)[0]
        return exponents if np.abs(dimensions @ exponents - unit[:-1]).max() < _ZERO else None

    def _independent(self, columns: list[int]) -> list[int]:
        chosen: list[int] = []
        for j in columns:
            if not np.isnan(self.columns[j, 0]) and np.linalg.matrix_rank(self.columns[[*chosen, j], :-1], _ZERO) > len(
                chosen
            ):
                chosen.append(j)
        return chosen

    def _product(self, columns: list[int], unit: FloatArray) -> dict[int, Fraction] | None:
        basis = self._independent(columns)
        if np.isnan(unit[0]) or (exponents := self._exponents(basis, unit)) is None:
            return None
        return {
            j: Fraction(n).limit_denominator(12)
            for j, n in zip(basis, exponents.tolist(), strict=True)
            if abs(n) > _ZERO
        }

    def monomial(self, columns: list[int]) -> Formula | None:
        """A product with the target's unit, of the earliest of these columns that will do."""
        powers = self._product(columns, self.target)
        return None if powers is None else _as_formula(powers)

    def pi_groups(self, columns: list[int]) -> list[Formula]:
        """Buckingham's dimensionless ones: each later column, over a product of the earliest ones."""
        basis, found = self._independent(columns), []
        for j in columns:
            if j not in basis and (powers := self._product(basis, -self.columns[j])) is not None:
                whole = np.lcm.reduce([1, *(n.denominator for n in powers.values())])
                found.append(_as_formula({k: n * int(whole) for k, n in ({j: Fraction(1)} | powers).items()}))
        return found[:_MOST_GROUPS]

    def of_constants(self, model: Model) -> list[ConstantUnit] | None:
        """In the user's own units. None if it does not balance, or the unit of one of its columns is not known."""
        used = self.origins.with_arguments(model.formula).columns
        found = self._balanced(model, self.columns, self.target)
        if not found.holds or np.isnan(self.columns[used]).any() or np.isnan(self.target[0]):
            return None
        symbols = [one and one.symbols for one in self.quantities]
        names = list(dict.fromkeys(name for j in [-1, *used] for name in symbols[j] or ())) or [""]
        *columns, target = _as_rows(symbols, names)
        by_name, units = self._balanced(model, np.array(columns), target), []
        for j, exact in enumerate(found.constants):
            text = _written(dict(zip(names, by_name.constants[j].tolist(), strict=True)))
            if not by_name.holds:  # such as a sum of N and kg*m/s^2
                text = _written(
                    {_DIMENSIONS.get(base, base): n for base, n in zip(self.bases, exact.tolist(), strict=False)}
                )
                text = text if abs(exact[-1]) < _ZERO else f"{np.exp(exact[-1]):.6g} {text}".strip()
            units.append(
                ConstantUnit(text if np.abs(exact).max() > _ZERO else "", exact[: len(_DIMENSIONS)], float(exact[-1]))
            )
        return units


def _as_formula(powers: dict[int, Fraction]) -> Formula:
    factors = [variable(j) if n == 1 else apply(op.POW, variable(j), number(float(n))) for j, n in powers.items()]
    return apply(op.MUL, *factors) if factors else number(1.0)
