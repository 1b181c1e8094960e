"""The scikit-learn regressor."""

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from t4sr.api.base_estimator import SearchEstimator
from t4sr.api.discover import discover
from t4sr.data.stated import Stated
from t4sr.data.validation import column_names, is_table, training_data
from t4sr.results.law import Law
from t4sr.runtime.files import PathLike
from t4sr.runtime.run import Run
from t4sr.tables.marks import marks_of


class SymbolicRegressor(RegressorMixin, SearchEstimator):
    """Finds a formula for y.

    Parameters
    ----------
    time_limit : seconds for all of `fit`. It ends sooner when a formula is exact or leaves only noise.
    work_limit : a budget in units of work, each one to three seconds. It replaces `time_limit`, and with it one
        `random_state` and one `n_jobs` always give one result.
    operators : those that formulas may use, such as `["+", "/", "exp"]`. Products and whole powers are always allowed.
    functions : your own, such as `["sat(u) = u/(1 + u)"]`. Each counts as one symbol.
    max_size : the most operators, variables and numbers in a formula.
    guesses : formulas such as `"A*exp(-k*t); k > 0"`, which are fitted, weighed and used as starting points.
    catalogue : whether named models take part; or a YAML file of models of your own, to add to them.
    experiment : its kind, such as "growth" or "dose-response", which makes that field's models likelier and names them.
        By default it is weighed from the columns' names and units and from the design; "general" turns that off.
    constraints : statements that every formula keeps to, such as `["y > 0", "y rises with dose"]`.
    template : a partial form, such as `"a*exp(-E/T)*f(conc)"`, in which only the unknown functions are searched.
    dimensional_constants : if false, every constant must be a pure number. It needs the units of all columns.
    noise : by default it is inferred, and outliers are set aside. Or "additive", "relative", "laplace", "poisson",
        "binomial", "by_group", "drifting" or "replicates", with which all rows count.
    absolute_sigma : whether `sample_weight` is exactly 1/sigma**2, so that errors are not scaled to the scatter.
    network : whether the Transformer is asked at all.
    pretrained_model_path : a file or URL of other weights than the bundled ones.
    n_jobs : cores for the search; -1 is all.
    random_state : the seed.
    verbose : whether to show progress on a terminal.

    Attributes
    ----------
    result_ : the chosen law with its constants, the front, the rivals, warnings, and the means to save them.
    front_ : a frame with one row for each formula on the front of size against error.
    """

    def __init__(
        self,
        time_limit: float = 10,
        *,
        work_limit: float | None = None,
        operators: Sequence[str] | None = None,
        functions: Sequence[str] | None = None,
        max_size: int = 60,
        guesses: Sequence[str] | None = None,
        catalogue: bool | PathLike = True,
        experiment: str | None = None,
        constraints: Sequence[str] | None = None,
        template: str | None = None,
        dimensional_constants: bool = True,
        noise: str | None = None,
        absolute_sigma: bool = False,
        network: bool = True,
        pretrained_model_path: PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.time_limit = time_limit
        self.work_limit = work_limit
        self.operators = operators
        self.functions = functions
        self.max_size = max_size
        self.guesses = guesses
        self.catalogue = catalogue
        self.experiment = experiment
        self.constraints = constraints
        self.template = template
        self.dimensional_constants = dimensional_constants
        self.noise = noise
        self.absolute_sigma = absolute_sigma
        self.network = network
        self.pretrained_model_path = pretrained_model_path
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        units: Mapping[str, str | None] | None = None,
        run: Run | None = None,
        *,
        censored: Any = None,
        trials: Any = None,
        x_uncertainty: Any = None,
    ) -> "SymbolicRegressor":
        """`sample_weight` is one over each row's variance, up to a common factor. Ctrl-C keeps the best so far.

        `X` may be a whole table from `read_table`, with its target, weights, groups and units.
        `groups` labels the run that each row belongs to. All runs get one form, in which some constants may vary.
        `units` maps columns, and the target or "y", to their units. Names such as `length (m)` state their own.
        A `Run` reports the progress, and can be cancelled from another thread.
        `censored`, `trials` and `x_uncertainty` are as in `fit_formula`.
        """
        started = time.perf_counter()
        for name in ("result_", "n_features_in_", "feature_names_in_"):  # a refused fit leaves no old result in view
            self.__dict__.pop(name, None)
        settings = self._settings()
        stated, noise = Stated(censored, trials, x_uncertainty), self.noise or "auto"
        data = training_data(X, y, sample_weight, self.absolute_sigma, groups, units, stated, noise)
        seed = check_random_state(self.random_state).randint(2**31)
        self.result_ = discover(data, self._proposer, settings, seed, started, run)
        self.n_features_in_ = len(data.names)
        if column_names(X):
            self.feature_names_in_ = np.array(data.names, object)
        for warning in self.result_.warnings:
            warnings.warn(warning, stacklevel=2)
        return self

    def _law(self, index: int | None) -> Law:
        check_is_fitted(self)
        return self.result_.law if index is None else self.result_.front[index]

    @property
    def front_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self.result_.front_frame()

    def predict(self, X: Any, return_std: bool = False, groups: Any = None) -> Any:
        """With `return_std`, also the standard deviation of a new measurement at each row, rivals included."""
        check_is_fitted(self)
        return self.result_.predict(X, return_std, groups)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, trials: Any = None) -> float:
        """R² of the predictions. Counts out of `trials` are compared as shares."""
        from sklearn.metrics import r2_score

        if y is None and is_table(X):
            y, sample_weight = X.y, X.sample_weight if sample_weight is None else sample_weight
        if (trials := marks_of(y)[1] if trials is None else trials) is not None:
            y = np.divide(y, trials)
        return float(r2_score(y, self.predict(X, groups=groups), sample_weight=sample_weight))

    def sympy(self, index: int | None = None, group: Any = None) -> sympy.Expr:
        """The chosen formula at full precision, or the one in row `index` of `front_`."""
        return self._law(index).sympy(group)

    def latex(self, index: int | None = None, rounded: bool = False, group: Any = None) -> str:
        return self._law(index).latex(rounded, group)
