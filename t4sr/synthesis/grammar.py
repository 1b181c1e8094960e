"""Random forms of laws: sums of terms, each a product of powers and of functions of smaller sums.

There is no list of formulas here. Peaks, decays, saturation and damped waves arise from the odds below.
"""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from random import Random
from typing import Any

from t4sr.expression import operators as op
from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term
from t4sr.network.decoding import MAX_TOKENS
from t4sr.synthesis.tokenize import Redundant, tokenize

_FITTED = Free(1.0)  # its value is drawn with the table
_FREE_POWER = Free(2.5)
_COLUMNS = [Base((1, ""), 0, op.VARIABLE, (), column, False) for column in range(op.MAX_NETWORK_INPUTS)]
_SHORT = 10  # tokens; such forms are soon learnt, so fewer are kept
_WAVES = (op.SIN, op.COS, op.TAN)


def _odds(weights: dict[Any, float]) -> Callable[[Random], Any]:
    choices, bounds = list(weights), list(accumulate(weights.values()))
    return lambda rng: choices[bisect(bounds, rng.random() * bounds[-1])]


def _counts(*weights: float, least: int = 0) -> Callable[[Random], int]:
    return _odds(dict(enumerate(weights, least)))


_INPUTS = _odds({1: 24, 2: 11, 3: 7, 4: 4, 8: 54})  # the most that a formula may use
_IRRELEVANT = _counts(78, 11, 7, 4)
_TERMS, _TERMS_IN_BRACKETS = _counts(57, 27, 11, 4, 1, least=1), _counts(45, 41, 12, 2, least=1)
_FACTORS_OF_A_LONE_TERM, _FACTORS_OF_A_CURVE = _counts(7, 58, 29, 6), _counts(25, 58, 17)
_FACTORS_BY_DEPTH = [_counts(64, 32, 4), _counts(76, 22, 2), _counts(92, 8), _counts(1)]
_VARIABLES = {  # by whether the term is the whole formula, and whether it has other factors
    (True, True): _counts(24, 24, 23, 17, 9, 3),
    (True, False): _counts(2, 3, 4, 4, 3, 2, 1, 1, least=1),
    (False, True): _counts(52, 29, 14, 5),
    (False, False): _counts(48, 29, 15, 6, 2, least=1),
}
_FUNCTION = _odds(
    {GROUP: 50, op.EXP: 18, op.SIN: 9, op.COS: 9, op.LOG: 7.5, op.POW: 2}
    | {op.TANH: 1.6, op.TAN: 1, op.ASIN: 1.1, op.ATAN: 1.1, op.ABS: 0.5}
)
_POWER_OF_A_VARIABLE = _odds(
    {1: 48, -1: 23, 2: 13, -2: 6, 3: 2.5, -3: 1.6, 4: 1, -4: 0.5, 0.5: 1.6, -0.5: 0.8, 1.5: 0.3, -1.5: 0.3}
    | {_FREE_POWER: 2.2}
)
_POWER_OF_A_BRACKET = _odds(
    {1: 26, -1: 31, 2: 12, -2: 5, 0.5: 11, -0.5: 9, -1.5: 2, 1.5: 0.6, 3: 1, -3: 0.6, 4: 0.4, _FREE_POWER: 2}
)
_POWER_OF_A_WAVE = _odds({1: 70, 2: 18, -1: 5, -2: 4, 3: 1, 4: 1, -4: 1})
_POWER_OF_A_LOG = _odds({1: 82, -1: 9, 2: 7, -2: 2})
_POWER_OF_A_RATIO = _odds({1: 60, -1: 36, 2: 2, -2: 2})
_POWER_OF_A_REPEAT = _odds({1: 5, 2: 2, -1: 2, -2: 1})

Factors = tuple[tuple[Base, float], ...]


def _of(token: int, argument: Sum) -> Base:
    return Base((0, ""), 0, token, argument, -1, False)


def _rooted(base: Base, power: float) -> float:
    return power / 2 if base.token in (op.VARIABLE, GROUP) and power in (1, -1, 2, -2, 3, -3) else power


class _Draft:
    """One formula as it grows. Like real laws, it tends to use again what it already has."""

    def __init__(self, rng: Random) -> None:
        self.rng, self.chance, self.limit = rng, rng.random, _INPUTS(rng)
        self.novelty = rng.choice((0.75, 0.9, 1.0)) if self.limit > 4 else 0.7
        self.unused, self.used = list(_COLUMNS), list[Base]()
        self.monomials, self.brackets, self.functions = list[Factors](), list[Sum](), list[Base]()

    def variable(self) -> Base:
        if self.used and (len(self.used) == self.limit or self.chance() > self.novelty):
            return self.used[int(self.chance() * len(self.used))]
        self.used.append(self.unused.pop(int(self.chance() * len(self.unused))))
        return self.used[-1]

    def monomial(self, count: int, depth: int) -> Factors:
        if not count:
            return ()
        if self.monomials and self.chance() < 0.13:
            factors, power = self.rng.choice(self.monomials), _POWER_OF_A_REPEAT(self.rng)
        else:
            luck = self.chance()
            power = 0.5 if luck < 0.04 else 2 if luck < (0.15 if depth else 0.06) else 1
            draw = _POWER_OF_A_VARIABLE if power == 1 else _POWER_OF_A_RATIO
            factors = tuple({self.variable(): draw(self.rng) for _ in range(count)}.items())
        if power != 1 and all(abs(own * power) in (0.5, 1, 2, 3, 4) for _, own in factors):
            factors = tuple((base, own * power) for base, own in factors)
        self.monomials.append(factors)
        return factors

    def term(self, depth: int, alone: bool) -> Term:
        is_whole = alone and not depth
        draw = _FACTORS_OF_A_CURVE if self.limit == 1 and not depth else _FACTORS_BY_DEPTH[min(depth, 3)]
        others = [self.factor(depth + 1) for _ in range((_FACTORS_OF_A_LONE_TERM if is_whole else draw)(self.rng))]
        if len(others) > 1 and sum(base.token == op.EXP for base, _ in others) > 1:
            raise Redundant
        count = _VARIABLES[is_whole, bool(others)](self.rng)
        count = int(not others or self.chance() < 0.35) if self.limit == 1 else count
        factors = (*self.monomial(count, depth), *others)
        if any(base.token == GROUP for base, _ in others) and self.chance() < 0.1:  # the root of a whole ratio
            factors = tuple((base, _rooted(base, power)) for base, power in factors)
        return Term(_FITTED, factors)

    def renamed(self, term: Term, names: dict[int, Base]) -> Term:
        """The same shape, mostly in other variables, as in a sum of like quantities."""
        factors = {}
        for base, power in term.factors:
            if base.token != op.VARIABLE:
                factors[_of(base.token, tuple(self.renamed(inner, names) for inner in base.argument))] = power
                continue
            if base.column not in names:
                names[base.column] = self.variable() if self.chance() < 0.8 else base
            factors[names[base.column]] = power
        return Term(term.coefficient, tuple(factors.items()))

    def plain(self, count: int, bare: bool = False) -> Sum:
        """Variables to the first power; if `bare`, the first column among them has no coefficient."""
        bases = sorted({self.variable() for _ in range(count)})
        return tuple(Term(1.0 if bare and base is bases[0] else _FITTED, ((base, 1),)) for base in bases)

    def sum(self, depth: int, count: int, has_constant: bool) -> Sum:
        if depth and count > 1 and self.chance() < 0.15:
            terms = list(self.plain(count))
        else:
            terms, alike = [self.term(depth, count == 1)], self.chance() < 0.25
            terms += [self.renamed(terms[0], {}) if alike else self.term(depth, False) for _ in range(count - 1)]
        return (*terms, Term(_FITTED, ())) if has_constant else tuple(terms)

    def distance(self) -> Term:
        """The squared distance of a variable from a centre."""
        return Term(_FITTED, ((_of(GROUP, (*self.plain(1), Term(_FITTED, ()))), 2),))

    def bracket(self, depth: int) -> Sum:
        if self.brackets and self.chance() < 0.15:
            return self.rng.choice(self.brackets)
        if self.chance() < (0.12 if self.limit < 3 else 0.02):
            return (self.distance(), Term(_FITTED, ()))
        count = _TERMS_IN_BRACKETS(self.rng)
        terms = self.sum(depth, count, count == 1 or self.chance() < (0.8 if self.limit == 1 else 0.3))
        self.brackets.append(terms if len(terms) > 1 else (*terms, Term(_FITTED, ())))
        return self.brackets[-1]

    def logarithm(self, depth: int) -> Base:
        terms = self.sum(depth, 1 + (self.chance() < 0.12), self.chance() < 0.25)
        if len(terms) > 1 or any(base.token != op.VARIABLE for base, _ in terms[0].factors):
            return _of(op.LOG, terms)
        lead = min(terms[0].factors)[1]  # log(x**2) is 2 log(x)
        ratio = tuple((base, 1 if power * lead > 0 else -1) for base, power in terms[0].factors)
        return _of(op.LOG, (Term(1.0 if self.chance() < 0.35 else _FITTED, ratio),))

    def factor(self, depth: int) -> tuple[Base, float]:
        if self.functions and self.chance() < 0.15:  # one angle, or one exponential, in several places
            base = self.rng.choice(self.functions)
            if base.token in (op.SIN, op.COS) and base.argument[-1].factors:
                return _of(self.rng.choice((op.SIN, op.COS)), base.argument), _POWER_OF_A_WAVE(self.rng)
            return base, 1
        base, power = self.new_factor(depth)
        if base.token != GROUP:
            self.functions.append(base)
        return base, power

    def new_factor(self, depth: int) -> tuple[Base, float]:
        token, count = _FUNCTION(self.rng), 1 + (self.chance() < 0.12)
        if token in (GROUP, op.ABS):
            return _of(token, self.bracket(depth)), _POWER_OF_A_BRACKET(self.rng) if token == GROUP else 1
        if token == op.LOG:
            return self.logarithm(depth), _POWER_OF_A_LOG(self.rng)
        if token == op.POW:  # a variable exponent, as the search holds it: exp(z*log(x))
            log = _of(op.LOG, (Term(1.0, ((self.variable(), 1),)),))
            return _of(op.EXP, (Term(_FITTED, ((self.variable(), self.rng.choice((1, 1, -1))), (log, 1))),)), 1
        if token in _WAVES:
            phase = (Term(_FITTED, ()),) * (token == op.SIN and self.chance() < (0.7 if self.limit == 1 else 0.2))
            if self.chance() < (0.85 if self.limit == 1 else 0.55):
                terms = self.plain(count, bare=self.chance() < (0.2 if self.limit == 1 else 0.65))
            else:
                terms = self.sum(depth, count, False)
            return _of(token, terms + phase), _POWER_OF_A_WAVE(self.rng)
        if token == op.EXP and self.chance() < (0.55 if self.limit < 3 else 0.04):
            return _of(token, (self.distance(),) if self.chance() < 0.35 else self.plain(1)), 1
        return _of(token, self.sum(depth, count, token != op.EXP and self.chance() < 0.25)), 1


def draw_form(rng: Random) -> tuple[list[str], int]:
    """Words with C for each constant, and the number of input columns, of which some may be irrelevant."""
    while True:
        draft, count = _Draft(rng), _TERMS(rng)
        try:
            words = tokenize(draft.sum(0, count, rng.random() < (0.16 if count == 1 else 0.33))).words
        except Redundant:
            continue
        if len(words) <= MAX_TOKENS and (len(words) > _SHORT or rng.random() < 0.7):
            break
    kept = draft.used + rng.sample(draft.unused, min(_IRRELEVANT(rng), len(draft.unused)))
    names = {f"x{base.column + 1}": f"x{place}" for place, base in enumerate(sorted(kept), 1)}  # in the same order
    return [names.get(word, word) for word in words], len(kept)
