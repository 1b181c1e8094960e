"""The one place that ranks: from the finalists of any search to the chosen form, its rivals and the front."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from t4sr.inference.answer import Answer, Finding
from t4sr.inference.posterior import Posterior
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray
from t4sr.search.options import OPTIONS

BROKEN = 1e7  # in nats: a formula that breaks what the user stated comes after all others
_TIE = 0.2  # in nats: less than the error of a score
_MOST_ALTERNATIVES, _LEAST_SUPPORT = 15, 2e-3


def score_of(cost: float, misfit: float, tempering: float = 1.0, broken: str = "") -> float:
    """Minus the log of a form's probability. `tempering` is the nats of evidence that make up for one of prior cost."""
    return tempering * cost + misfit + BROKEN * bool(broken)


@dataclass(eq=False)
class Hypothesis:
    """A fitted form. It is weighed only when its score is asked for, since that takes further fits."""

    key: str
    model: Model
    error: float  # see `Finding`
    source: Any  # as its own search knows it
    weigh: Callable[[], list[tuple[float, Any]]]  # its score and its fit under each plausible noise
    is_named: bool = False
    varies: tuple[int, ...] = ()  # the constants that differ by group

    @cached_property
    def fits(self) -> list[tuple[float, Any]]:
        """The likeliest noise comes first."""
        return sorted(self.weigh(), key=lambda pair: pair[0])

    @cached_property
    def score(self) -> float:
        return float(-np.logaddexp.reduce([-score for score, _ in self.fits]))

    @property
    def size(self) -> int:
        return self.model.formula.size

    def scored(self, score: float) -> "Hypothesis":
        return replace(self, weigh=lambda: [(own + score - self.score, fit) for own, fit in self.fits])


class Shortlist(ABC):
    """What a search puts forward, and how its kind of data gives the final fits."""

    hypotheses: Sequence[Hypothesis]
    guesses: Sequence[Hypothesis]
    others: Sequence[Hypothesis] = ()  # that may be on the front
    outliers: BoolArray  # once the chosen form is fitted
    is_exact = False  # likewise
    tempering, is_approximation, contradicted = 1.0, False, ""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()  # on the chosen form, once it is fitted
    same_loss: float  # in nats over all rows: two spellings of one function end closer than this
    longer, longest_front = 2, OPTIONS.longest_front  # the forms on the front past the chosen one, and all on it
    failure = "no formula was found that has a value on every row"

    @abstractmethod
    def losses(self, hypothesis: Hypothesis) -> dict[Hashable, float]:
        """By noise, its likeliest first."""

    @abstractmethod
    def fit_chosen(self, hypothesis: Hypothesis) -> Posterior | None:
        """On all rows but its outliers. None rules it out."""

    @abstractmethod
    def fit_other(self, hypothesis: Hypothesis, fit: Any, is_shown: bool) -> Posterior | None:
        """Without the same outliers. One that `is_shown` with its constants deserves more care."""

    def is_usable(self, hypothesis: Hypothesis) -> bool:
        return True


def _are_one(shortlist: Shortlist, a: Hypothesis, b: Hypothesis) -> bool:
    if a.key == b.key:
        return a.varies == b.varies
    noise, loss = next(iter(shortlist.losses(a).items()))
    return abs(loss - shortlist.losses(b).get(noise, math.inf)) < shortlist.same_loss


def _is_a_better_name(own: Hypothesis, earlier: Hypothesis) -> bool:
    is_as_short = own.model.free.sum() <= earlier.model.free.sum() and not (own.varies or earlier.varies)
    return own.is_named and not earlier.is_named and is_as_short


def ranked(shortlist: Shortlist, some: Iterable[Hypothesis], margin: float) -> list[Hypothesis]:
    """The usable ones within the margin, likeliest first.

    Each function has one spelling: the user's or a named one, if there is one.
    """
    kept: list[Hypothesis] = []
    for own in sorted((own for own in some if own.score < math.inf), key=lambda own: own.score):
        if kept and own.score > kept[0].score + margin * shortlist.tempering:
            break
        place = next((i for i, earlier in enumerate(kept) if _are_one(shortlist, own, earlier)), None)
        if place is None:
            if shortlist.is_usable(own):
                kept.append(own)
        elif _is_a_better_name(own, kept[place]) and shortlist.is_usable(own):
            kept[place] = own.scored(kept[place].score)
    return kept


def _simplest_of_the_best(some: list[Hypothesis]) -> list[Hypothesis]:
    """Of forms that are as good as tied, the one with the fewest constants comes first."""
    tied = [own for own in some if own.score < some[0].score + _TIE and own.varies == some[0].varies]
    first = min(tied, key=lambda own: own.model.free.sum(), default=None)
    if first is None or first is some[0]:
        return some
    return [first.scored(some[0].score), *(own for own in some if own is not first)]


def _rivals(chosen: Hypothesis, supports: dict[Hypothesis, float]) -> list[Hypothesis]:
    """The likeliest other forms, and the simplest that holds up, which variants of the chosen one would crowd out."""
    rivals = [own for own, support in supports.items() if support > math.exp(-OPTIONS.rival_margin)]
    serious = sum(supports[own] >= OPTIONS.serious_support for own in rivals)
    simpler = [own for own in rivals if own.size < chosen.size and own.error < 2 * chosen.error]
    kept = [*rivals[: np.clip(serious, *OPTIONS.most_rivals)], *sorted(simpler, key=lambda own: own.size)[:1]]
    return [own for own in rivals if own in kept]


def _front(shortlist: Shortlist, chosen: Hypothesis) -> list[Hypothesis]:
    """Each form that fits better than all smaller ones, smallest first."""
    best: list[Hypothesis] = []
    for own in sorted(shortlist.others, key=lambda own: (own.size, own.error)):
        if not best or own.error < 0.9999 * best[-1].error:
            best.append(own)
    front = [own for own in best if own.size < chosen.size and own.error > 1.001 * chosen.error] + [chosen]
    front += [own for own in best if own.size > chosen.size and own.error < 0.98 * chosen.error][: shortlist.longer]
    while len(front) > shortlist.longest_front:
        gains = [math.inf if b is chosen else a.error / (b.error or 1e-300) for a, b in pairwise(front)]
        del front[1 + gains.index(min(gains))]
    return [own for own in front if own is chosen or not _are_one(shortlist, own, chosen)]


def select(shortlist: Shortlist, stopped: str) -> Answer:
    """The rule: choose the most probable form that can be fitted to all of the data."""
    others = _simplest_of_the_best(ranked(shortlist, shortlist.hypotheses, 2 * OPTIONS.rival_margin))
    while others and not (posterior := shortlist.fit_chosen(others[0])):
        del others[0]
    if not (others and posterior):
        raise ValueError(shortlist.failure)
    chosen = others.pop(0)
    weighed = {id(own.source): own for own in [chosen, *others]}
    posteriors: dict[int, Posterior | None] = {id(chosen.fits[0][1]): posterior}

    def support(own: Hypothesis, score: float) -> float:
        """Which of a form's constants vary is left to the evidence as it stands."""
        return math.exp(min((chosen.score - score) / (1.0 if own.key == chosen.key else shortlist.tempering), 50.0))

    def found(own: Hypothesis, is_shown: bool, place: int | None = None) -> list[Finding]:
        """Under all noises together, or under the one at this place."""
        own = weighed.get(id(own.source), own)
        score, fit = own.fits[place or 0]
        if id(fit) not in posteriors:
            posteriors[id(fit)] = shortlist.fit_other(own, fit, is_shown)
        weight, fitted = support(own, own.score if place is None else score), posteriors[id(fit)]
        return [Finding(fitted, weight, own.error, own.model)] if fitted else []

    (first,) = found(chosen, True)
    guesses = [one for own in shortlist.guesses for one in found(own, True)]
    supports = {own: support(own, own.score) for own in others}
    rivals = [one for own in _rivals(chosen, supports) for one in found(own, True)]
    by_noise = {(own, i): support(own, score) for own in [chosen, *others] for i, (score, _) in enumerate(own.fits)}
    likely = sorted(
        (pair for pair in list(by_noise)[1:] if by_noise[pair] > _LEAST_SUPPORT), key=lambda p: -by_noise[p]
    )
    alternatives = [one for own, i in [(chosen, 0), *likely[:_MOST_ALTERNATIVES]] for one in found(own, False, i)]
    front = [one for own in _front(shortlist, chosen) for one in ([first] if own is chosen else found(own, False))]
    stopped = "exact" if shortlist.is_exact else stopped.replace("exact", "settled")
    doubts = shortlist.is_approximation, shortlist.contradicted, shortlist.notes, shortlist.warnings
    return Answer(first, stopped, shortlist.outliers, front, rivals, guesses, alternatives, *doubts)
