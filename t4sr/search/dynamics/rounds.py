"""The search for a system, round by round: new candidates for each rate, the best of which are then integrated."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product, zip_longest

import numpy as np

from t4sr.data.series import Series
from t4sr.expression.formula import constant
from t4sr.inference.objective import Objective
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.ode.smoothing import Path
from t4sr.ode.trajectories import REACH, Shooting
from t4sr.ode.weak_form import Nodes, WeakForm
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.experiments import Experiment
from t4sr.prior.knowledge import Knowledge
from t4sr.prior.paths import PathPrior
from t4sr.prior.prior import Prior
from t4sr.prior.rate_templates import RateTemplate
from t4sr.runtime.run import Run, Sketch
from t4sr.search.context import Proposer
from t4sr.search.dynamics import library
from t4sr.search.dynamics.named import NamedRates
from t4sr.search.dynamics.rates import Rate, Rates, simpler
from t4sr.search.dynamics.systems import System, Systems
from t4sr.search.engine import Search
from t4sr.search.parallel import explore_on_cores
from t4sr.search.scorer import Scorer

_CONFIRMED, _MARGIN = 10, 30.0  # of each rate's candidates in a round, and in nats behind the best of them
_FUNCTION_COLUMNS, _PARTS = 3, 6
_WORK_PER_TABLE, _WORK_PER_SHOT, _WORK_PER_WEAK_FIT, _WORK_PER_TERM = 0.25, 1.2e-9, 2.5e-4, 1e-4
_LAST_STEP = 0.95  # the share of the budget after which there is time only to confirm
_DISTRUST = 6.0  # times the noise: the errors of a rate in which large terms cancel
_SHORT_COST = 12.0
_RUNS_SKETCHED, _TIMES_SKETCHED = 8, 300
_PLAIN_COST = 22.0  # for each rate: past it, the search goes on for a shorter exact system


class SystemSearch:
    """`make_prior` gives the user's limits on formulas, for a table of one rate."""

    def __init__(
        self,
        series: Series,
        path: Path,
        make_prior: Callable[..., Prior],
        partial_forms: dict[int, RateTemplate],
        catalogue: Catalogue,
        proposer: Proposer,
        run: Run,
        path_prior: PathPrior,
        experiment: Experiment,
    ) -> None:
        self.series, self.smooth, self.make_prior = series, path, make_prior
        self.proposer, self.run, self.rng = proposer, run, run.rng
        self.nodes, self.systems = Nodes(series, path), Systems(Shooting(series, path, REACH), path_prior)
        self.experiment, self.has_catalogue = experiment, catalogue.has_bundled
        self.prior = make_prior(self.table(0))
        self.rates = [
            Rates(k, WeakForm(self.nodes, k), self.prior, partial_forms.get(k)) for k in range(len(series.std))
        ]
        positions = len(self.rates) * (series.variables.order - 1)
        self.named = [NamedRates(catalogue, rates, positions + rates.state, run, experiment) for rates in self.rates]
        self.followed: System | None = None
        self.knows_the_noise = False

    def table(self, state: int) -> Objective:
        return Objective(self.nodes.surrogate(state, self.rng), self.rng)

    def take_up(self, model: Model) -> None:
        parts = split(model, len(self.rates))
        own = [rates.unscored(part.formula) for rates, part in zip(self.rates, parts, strict=True)]
        for rates, rate in zip(self.rates, own, strict=True):
            rates.add(rate)
        if all(own) and not any(rates.partial_form for rates in self.rates):
            self.systems.confirm(list(filter(None, own)))

    def sketches(self) -> list[Sketch]:
        """The leader's paths. They count as no work, so that watching a search does not change it."""
        shooting, variables, found = self.systems.shooting, self.series.variables, []
        work = shooting.work
        for place, record in enumerate(shooting.series.runs[:_RUNS_SKETCHED] if self.systems.known else ()):
            t = np.linspace(record.t[0], record.t[-1], _TIMES_SKETCHED)
            paths = dict(zip(variables.states, shooting.along(self.systems.leader.fit, place, t).T, strict=False))
            found.append(Sketch({variables.time: t} | paths, True, place))
        shooting.work = work
        return found

    def _count_work(self) -> None:
        for shooting in (self.systems.shooting, self.systems.shorter):
            self.run.spend(_WORK_PER_SHOT * shooting.work)
            shooting.work = 0.0
        for rates in self.rates:
            self.run.spend(_WORK_PER_WEAK_FIT * rates.weak.evaluations)
            rates.weak.evaluations = 0

    def _columns(self, rates: Rates, most: int) -> list[int]:
        """Those of the best candidates first, then others at random."""
        used = [j for rate in rates.ranked()[:3] for j in rate.model.formula.columns] + [rates.state]
        merits = [used.count(j) + 2 * self.rng.random() for j in self.prior.columns]
        return sorted(self.prior.columns[i] for i in np.argsort(merits)[::-1][:most])

    def _add_sums(self, rates: Rates, further: Sequence = ()) -> None:
        terms = [*library.products(self.prior.columns, *((36, 3) if further else ())), *further]
        rates.add_formulas(library.best_sums(rates.weak, rates.state, terms, self.prior.allowed))
        if not further:
            linear = library.products(self.prior.columns, degree=1)
            rates.add_formulas(library.best_sums(rates.weak, rates.state, linear, self.prior.allowed))
        self.run.spend(0.025 + _WORK_PER_TERM * len(terms))

    def _add_waves(self, rates: Rates) -> None:
        if waves := library.with_waves(self.nodes, self._columns(rates, _FUNCTION_COLUMNS + 1)):
            self._add_sums(rates, waves)

    def _add_parts(self, rates: Rates) -> None:
        """A term that leaves one state often enters another, so the functions in all the best rates are offered."""
        parts = {
            part.tokens.tobytes() + part.values.tobytes(): part for own in [rates, *self.rates] for part in own.parts()
        }
        if parts:
            self._add_sums(
                rates, library.times_products(list(parts.values())[:_PARTS], self._columns(rates, _FUNCTION_COLUMNS))
            )

    def _add_functions(self, rates: Rates) -> None:
        self._add_sums(rates, library.with_functions(self.nodes, self._columns(rates, _FUNCTION_COLUMNS), self.rng))

    def _add_named(self, rates: Rates) -> None:
        is_exact = bool(self.systems.known) and self.systems.is_exact(self.systems.leader)
        self.named[rates.state].fit(self.table(rates.state), self._columns(rates, _FUNCTION_COLUMNS), not is_exact)

    def _add_searched(self, rates: Rates) -> None:
        """From the network and the moves, on a table of the rate along the path."""
        table, partial_form, limits = self.nodes.surrogate(rates.state, self.rng), rates.partial_form, {}
        if partial_form:
            table, limits = (
                partial_form.origins.extended_data(table),
                {"origins": partial_form.origins, "known": Knowledge(template=partial_form.template)},
            )
        objective = Objective(table, self.rng)
        with self.run.child(_WORK_PER_TABLE, 0.5) as part:
            scorer = Scorer(objective, self.make_prior(objective, **limits), part)
            search = Search(scorer, self.proposer, np.ones(len(scorer.prior.columns)))
            for rate in rates.front()[:3] + rates.ranked()[:2] if self.rng.random() < 0.6 else ():
                search.population.admit(rate.model.formula, "rates", prune=False)
            explore_on_cores(search)
            search.population.settle()
        found = [member for member in search.population.pool.best(2) if member.defined][:20]
        if partial_form:
            for member in found:
                rates.add(Rate(member.key, partial_form.as_rate(member.fit.model), member.cost, is_templated=True))
        else:
            rates.add_formulas([member.formula for member in found])

    def _unsettled(self, turn: int) -> list[Rates]:
        """A rate of one or two plain terms that leaves only noise sits out most of the later rounds."""

        def is_settled(rates: Rates) -> bool:
            best = rates.ranked()[0]
            return not rates.partial_form and best.cost < _SHORT_COST and best.loss < 0.6 * len(rates.weak.target)

        return [
            rates for rates in self.rates if turn < 2 or not is_settled(rates) or self.rng.random() < 0.3
        ] or self.rates

    def _trials(self) -> Iterator[list[Rate]]:
        """The best of each rate together; then the leader with one rate simplified or replaced."""
        ranked, fronts = [rates.ranked() for rates in self.rates], [rates.front() for rates in self.rates]
        yield [own[0] for own in ranked]
        for place in range(max(map(len, fronts))):
            if not self.systems.known or place == 1:
                yield [front[min(place, len(front) - 1)] for front in fronts]
        lists, is_rough = [], self.systems.weight < 1  # the weak form takes a law for exact, and then prefers a heap
        for own, front in zip(ranked, fronts, strict=True):
            close = [rate for rate in own[:_CONFIRMED] if rate.score < own[0].score + _MARGIN]
            place = sum(rate.cost < own[0].cost for rate in front)
            short = [rate for rate in own if rate.cost < _PLAIN_COST][:_CONFIRMED] + front[:place] if is_rough else []
            lists.append(list(dict.fromkeys([*own[:3], *front[max(place - 2, 0) : place + 3], *close, *short])))
        for turn in zip_longest(*lists) if self.systems.known else ():
            for state, rate in enumerate(turn):
                yield from [self._replaced(state, rate)] if rate else ()
            yield from self._simplifications()

    def _replaced(self, state: int, rate: Rate) -> list[Rate]:
        return [rate if k == state else own for k, own in enumerate(self.systems.leader.rates)]

    def _simplifications(self) -> Iterator[list[Rate]]:
        leader = None
        while leader is not (leader := self.systems.leader):
            for rates, rate, errors in zip(self.rates, leader.rates, leader.errors_by_rate, strict=True):
                for shorter in (
                    ()
                    if rate.model.names or rate.is_templated
                    else filter(None, map(rates.unscored, simpler(rate.model, errors)))
                ):
                    yield self._replaced(rates.state, shorter)

    def _confirm(self) -> None:
        for rates in self._trials():
            if self.systems.confirm(rates):
                self._count_work()
                self.run.report()
            if self.systems.known and self.run.is_over():
                break

    def _follow_the_leader(self) -> bool:
        """A system that leaves only noise is the best smoother there is, and shows what kind of noise that is."""
        leader, shooting = self.systems.leader, self.systems.shooting
        if (
            leader is self.followed
            or not shooting.leaves_only_noise(leader.fit)
            or not (path := shooting.path_of(leader.fit))
        ):
            return leader is self.followed
        if not self.knows_the_noise or path.noise.with_scales(shooting.path.noise.scales) != shooting.path.noise:
            self.systems, self.knows_the_noise = self.systems.with_its_noise(), True
        self._follow(path, self.systems.leader)
        return True

    def _follow(self, path: Path, system: System | None) -> None:
        self.followed, self.nodes = system, Nodes(self.series, path)
        for rates in self.rates:
            rates.rescore(WeakForm(self.nodes, rates.state))

    def explore(self) -> str:
        """Returns why it stopped."""
        for rates in self.rates:
            rates.add(Rate("flat", Model.of(constant(1e-9)), self.prior.cost(constant(1.0))))

        rounds: list[list[Callable[[Rates], None]]] = [
            [self._add_sums],
            [self._add_waves, self._add_named],
            [self._add_functions, self._add_parts],
            [self._add_searched, self._add_parts],
            [self._add_sums, self._add_searched],
        ]
        turn, progress_at, best = 0, 0, None
        while not turn or not self.run.is_over():
            for step, rates in product(rounds[turn % len(rounds)], self._unsettled(turn)):
                is_due = not rates.partial_form or (
                    step is rounds[turn % len(rounds)][0] and (not turn or rates.partial_form.template.arguments)
                )
                if is_due and (not turn or (self.run.share_used() < _LAST_STEP and not self.run.is_cancelled())):
                    (self._add_searched if rates.partial_form else step)(rates)
            if not all(rates.known for rates in self.rates):
                raise ValueError("the template has no value along the data")
            self._confirm()
            turn += 1
            if not self.systems.known:
                continue
            if self.systems.is_cleaner_than_expected():
                self.systems = self.systems.with_its_noise()
            if (leader := self.systems.leader).key != best:
                progress_at, best = turn, leader.key
            if self.systems.is_exact(leader):
                if turn >= (2 if leader.cost < _PLAIN_COST * len(self.rates) else 2 * len(rounds)):
                    return "exact"
            elif self.systems.shooting.leaves_only_noise(leader.fit) and turn - progress_at >= 1.5 * len(rounds):
                return "settled"
            if self.run.share_used() >= _LAST_STEP or self.run.is_cancelled():
                break
            if turn % len(rounds) == len(rounds) - 1:  # a leader's path favours the leader, so it is left at times
                self._follow(self.smooth._replace(noise_left=_DISTRUST), None)
            elif not self._follow_the_leader() and not turn % len(rounds):
                self._follow(self.smooth, None)
        return "limit"
