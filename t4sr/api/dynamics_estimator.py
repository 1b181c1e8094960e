"""The estimator for time series."""

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from t4sr.api.base_estimator import SearchEstimator
from t4sr.api.discover_system import discover_system
from t4sr.data.inputs import Between
from t4sr.data.series import time_series
from t4sr.ode.given import GivenRates
from t4sr.runtime.files import PathLike
from t4sr.runtime.run import Run


class DynamicsRegressor(SearchEstimator):
    """Finds the differential equations behind a time series.

    Parameters
    ----------
    order : 1 for the states' slopes, or 2 for their accelerations, which may depend on velocities such as `x1_dot`.
    autonomous : if false, time itself may enter the rates.
    max_size : the most operators, variables and numbers in one rate.
    guesses : systems such as `"S' = -b*S*I, I' = b*S*I - g*I"`, or some of their rates.
    template : partial forms for some or all of the rates, such as `"x'' = -k*x + f(x_dot)"`.
    catalogue : whether named rate laws take part; or a YAML file of your own, in which the first input is the state.
    noise : by default it is inferred, and outliers are set aside. Or "additive" or "relative", which keep all.
    between : what the inputs do between rows: "held", "lines", "smooth" or "spline", for all or by name. By default one
        that moves in steps is held, and any other is joined by a curve.
    experiment : the kind of experiment, which favours its own rate laws; by default it is weighed from the names.
    constraints : about a path, as in `"x > 0"` or `"x falls with t"`; or about a rate, as in `"x' rises with u"`.
    time_limit, work_limit, operators, functions, network, pretrained_model_path, n_jobs, random_state, verbose : as in
        `SymbolicRegressor`.

    Attributes
    ----------
    result_ : the chosen system with its constants and starts, the rivals, warnings, and the means to save them.
    """

    def __init__(
        self,
        time_limit: float = 10,
        *,
        work_limit: float | None = None,
        order: int = 1,
        autonomous: bool = True,
        operators: Sequence[str] | None = None,
        functions: Sequence[str] | None = None,
        max_size: int = 60,
        guesses: Sequence[GivenRates] | None = None,
        template: GivenRates | None = None,
        catalogue: bool | PathLike = True,
        noise: str | None = None,
        between: Between = None,
        experiment: str | None = None,
        constraints: Sequence[str] | None = None,
        network: bool = True,
        pretrained_model_path: PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.time_limit = time_limit
        self.work_limit = work_limit
        self.order = order
        self.autonomous = autonomous
        self.operators = operators
        self.functions = functions
        self.max_size = max_size
        self.guesses = guesses
        self.template = template
        self.catalogue = catalogue
        self.noise = noise
        self.between = between
        self.experiment = experiment
        self.constraints = constraints
        self.network = network
        self.pretrained_model_path = pretrained_model_path
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        t: Any,
        states: Any,
        runs: Any = None,
        inputs: Any = None,
        sample_weight: Any = None,
        units: Mapping[str, str | None] | None = None,
        run: Run | None = None,
    ) -> "DynamicsRegressor":
        """`t` holds numbers or dates, and `states` a column for each state, with NaN where a cell is missing.

        `runs` labels the run that each row belongs to. `inputs` are measured columns that drive the system and get no
        equation. `sample_weight` has one weight for each row, or for each cell. It, `units` and `run` are otherwise as
        in `SymbolicRegressor`. Ctrl-C keeps the best so far.
        """
        started = time.perf_counter()
        self.__dict__.pop("result_", None)
        settings, series = (
            self._settings(),
            time_series(t, states, runs, inputs, self.order, self.autonomous, sample_weight, self.between),
        )
        seed = check_random_state(self.random_state).randint(2**31)
        self.result_ = discover_system(series, series.as_table(units), self._proposer, settings, seed, started, run)
        for warning in self.result_.warnings:
            warnings.warn(warning, stacklevel=2)
        return self

    def simulate(
        self,
        t: Any,
        start: Any = None,
        return_std: bool = False,
        inputs: Any = None,
        group: Any = None,
        doses: Any = None,
        columns: Sequence[str] | None = None,
    ) -> Any:
        """The states [time, state] from `start` at the first time, or from the fitted start of a run.

        That is the first run, or the one labelled `group`. With `return_std`, also the standard deviation of a new
        measurement, rivals included. `doses` and `columns` are as in `Law.simulate`.
        """
        check_is_fitted(self)
        return self.result_.simulate(t, start, return_std, inputs, group, doses, columns)

    def sympy(self) -> list[sympy.Expr]:
        """The rate of each state, at full precision."""
        check_is_fitted(self)
        return self.result_.law.sympy()

    def latex(self, rounded: bool = False) -> list[str]:
        check_is_fitted(self)
        return self.result_.law.latex(rounded)
