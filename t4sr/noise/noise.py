"""What every family of noise answers. The answers given here are those of errors that have one size on all rows.

A new family is one file in `families/`, with a subclass that overrides what differs. What sets rows apart
beyond that is a `Structure`.
"""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from t4sr.data.dataset import Dataset, typical_size
from t4sr.expression.evaluate import as_columns
from t4sr.noise.kernels import ADDITIVE, ROUNDING, Sample, residuals_and_slopes
from t4sr.noise.residuals import MOST_OUTLIERS, outlying
from t4sr.noise.structure import Curve, Structure
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

KNOWN = 10**9  # the degrees of freedom of a noise whose size is not estimated
_USUAL_OUTLIERS = 0.1  # of the rows, at most


@dataclass(frozen=True, kw_only=True)
class Noise:
    """It turns errors into residuals that are alike on all rows. Its fields are its parameters, and are stored."""

    name: ClassVar[str]
    kernel: ClassVar[int] = ADDITIVE
    mean_range: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    is_continuous: ClassVar[bool] = True  # only such noise can have a structure
    is_smooth: ClassVar[bool] = True  # its loss is, which profile limits need
    mean_has_units: ClassVar[bool] = True
    fits_the_mean: ClassVar[bool] = True  # however large the scatter is
    fitted_by: ClassVar[str] = "least squares"
    residual_label: ClassVar[str] = "measured − predicted"
    degrees: float = 4.0  # of Student's t, under which outliers do not steer a fit; infinite for least squares
    scale: float = 1.0  # the standard deviation over `size_at`, once a fit has estimated it
    structures: tuple[Structure, ...] = ()  # in the order in which they act

    # Where the family is offered

    @classmethod
    def requested(cls, y: FloatArray) -> "Noise":
        return cls()

    @classmethod
    def named_for(cls, data: Dataset) -> "Noise":
        """The member for a user who names the family."""
        return cls.requested(data.y)

    @classmethod
    def check(cls, data: Dataset) -> None:
        """Raises if the values cannot have this noise."""

    @classmethod
    def demanded_by(cls, y: FloatArray) -> "Noise | None":
        """The member that these values call for, to the exclusion of other families."""
        return None

    @classmethod
    def for_search(cls, y: FloatArray) -> list["Noise"]:
        """The members that a search may change to."""
        return []

    @classmethod
    def for_weighing(cls, y: FloatArray) -> dict["Noise", float]:
        """The members that each finalist is weighed under, with their prior costs in nats."""
        return {}

    @classmethod
    def for_state(cls, y: FloatArray) -> list[tuple["Noise", float]]:
        """The same for one state of a time series. Every state must get as many."""
        return []

    def prior_cost(self, rows: int) -> float:
        """In nats, of changing to it during a search."""
        return 0.0

    def neighbours(self) -> list["Noise"]:
        """Members with slightly other parameters, which many rows can tell from it."""
        return []

    def could_leave(self, residuals: FloatArray) -> bool:
        return True

    def for_screening(self, y: FloatArray) -> "Noise":
        """A member that fits from poor starting values can cope with."""
        return self

    def for_part(self, y: FloatArray) -> "Noise":
        """The noise of a table that a move derives from the rows, with this target."""
        return Additive()

    def in_place_of(self, other: "Noise") -> "Noise":
        """For a surrogate of the rows, whose search would otherwise start under the other."""
        return replace(self, degrees=other.degrees)

    def gaussian(self) -> "Noise":
        return replace(self, degrees=math.inf)

    def sharpened(self) -> "Noise | None":
        """The next member, if a final fit has to approach its loss by steps."""
        return None

    def with_structures(self, *structures: Structure) -> "Noise":
        return replace(self, structures=tuple(sorted(structures, key=lambda own: own.stage)))

    def as_stated(self) -> "Noise":
        """Additive, with only the structures that the data state."""
        return Additive(scale=self.scale).with_structures(*(own for own in self.structures if own.needs_scale))

    @property
    def fitted(self) -> list[Structure]:
        return [own for own in self.structures if own.is_fitted]

    @property
    def needs_scale(self) -> bool:
        return any(own.needs_scale for own in self.structures)

    # Its size

    @property
    def scale_limits(self) -> tuple[float, float]:
        """Of the residuals."""
        return 0.0, math.inf

    def size_at(self, values: FloatArray) -> FloatArray:
        """How the noise's size goes with the value."""
        return np.ones_like(values)

    def std(self, values: FloatArray, groups: IntArray | None = None) -> FloatArray:
        """Of a new measurement."""
        return math.prod(
            (own.sizes(values, groups) for own in self.structures), start=self.scale * self.size_at(values)
        )

    def significant(self, scatter: float, freedom: int) -> tuple[float, int]:
        """The scale that errors are worked out with, and its degrees of freedom, from that of the residuals."""
        return scatter, freedom

    def unit(self, y: FloatArray) -> float:
        """A residual of 1 is an error of this many times `size_at`."""
        return typical_size(y, 0.9)

    def jacobian_at(self, y: FloatArray) -> FloatArray:
        """The change in each y that changes its residual by 1."""
        return self.unit(y) * self.size_at(y)

    def log_jacobian(self, data: Dataset) -> float:
        """What turns minus the log-density of the residuals into that of y."""
        return float(np.log(self.jacobian_at(data.y) / data.weight)[data.is_measured].sum())

    def loss(self, residuals: FloatArray, scale: float, freedom: int) -> float:
        """Minus the log-density of the residuals of a compiled fit, which has found this scale."""
        return len(residuals) * math.log(math.sqrt(math.tau) * scale) + 0.5 * float(np.sum((residuals / scale) ** 2))

    def log_likelihood(self, data: Dataset, mean: FloatArray, squares: float) -> tuple[float, int]:
        """From the whitened residuals' sum of squares; and the number of the noise's own parameters."""
        count, is_given = np.count_nonzero(data.is_measured), data.absolute_sigma or self.needs_scale
        variance = ((self.scale / self.unit(data.y)) ** 2 if is_given else squares / count) + ROUNDING**2
        loss = count * math.log(math.tau * variance) + squares / variance
        return -loss / 2 - self.log_jacobian(data), int(not data.absolute_sigma)

    def value_range(self, y: FloatArray) -> float:
        """The range of y, as a residual."""
        return max(float(np.ptp(y)) / self.unit(y), ROUNDING)

    def signal(self, y: FloatArray) -> float:
        """The typical change of y over the rows, as a residual. Under relative noise it is at most the value itself."""
        return min(self.value_range(y) / 3.5, float(np.sqrt(np.mean((y / self.jacobian_at(y)) ** 2))) + ROUNDING)

    # Residuals

    def _unit_and_goal(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        unit = np.full_like(y, 1 / self.unit(y))
        return unit, y * unit

    def sample(self, data: Dataset, floor: float = ROUNDING) -> Sample:
        y, unit, goal, weight = as_columns(np.column_stack([data.y, *self._unit_and_goal(data.y), data.weight]))
        weight[len(data.y) :] = 0.0
        limits = max(floor, self.scale_limits[0]), self.scale_limits[1]
        return Sample(as_columns(data.inputs), y, unit, goal, weight, len(data.y), self.kernel, self.degrees, *limits)

    def whiten(self, data: Dataset, sample: Sample, mean: FloatArray, slopes: FloatArray) -> FloatArray:
        """From the mean and its slopes [constant, row]: the residuals' slopes, and the residuals as a last row.

        A residual rises with the mean. Final fits go by this, so a family that no kernel can express overrides it.
        """
        residuals, by_mean = residuals_and_slopes(sample, as_columns(mean[:, None])[0])[:, : sample.rows]
        return np.vstack([slopes * by_mean, residuals]) * np.sign(sample.unit[: sample.rows])

    def inform(self, data: Dataset, sample: Sample, mean: FloatArray, slopes: FloatArray) -> FloatArray:
        """Like `whiten`, with slopes whose products are the information."""
        return self.whiten(data, sample, mean, slopes)

    def residuals(self, mean: FloatArray, data: Dataset) -> FloatArray:
        """Measured less predicted, over the noise's `size_at`."""
        return -self.whiten(data, self.sample(data), mean, np.empty((0, len(mean))))[-1] * self.unit(data.y)

    def alike_residuals(self, mean: FloatArray, data: Dataset) -> FloatArray:
        """Residuals that have the same distribution on every row if the formula is right."""
        unit = self.unit(data.y)
        residuals, curve = -self.residuals(mean, data)[None] / unit, Curve(data, mean, (), unit, self.scale / unit)
        for own in self.structures:
            residuals = residuals if own.is_correlation else own.inform(curve, residuals)
        return -residuals[0]

    def moved(self, y: FloatArray, here: FloatArray, there: FloatArray) -> FloatArray:
        """What would have been measured with the same residuals, had the mean been `there`."""
        return there + (y - here) * self.size_at(there) / self.size_at(here)

    # Outliers

    @property
    def outlier_share(self) -> float:
        """The share of the rows that may be outliers."""
        return MOST_OUTLIERS if self.degrees == 1 else _USUAL_OUTLIERS

    def outliers(self, residuals: FloatArray, constants: int, floor: float) -> BoolArray:
        return outlying(residuals, constants, floor) if self.outlier_share else np.zeros(len(residuals), bool)

    def outliers_among(self, data: Dataset, residuals: FloatArray, constants: int, floor: float) -> BoolArray:
        """There are none among limits, under a noise that the user chose, or where the error may be in an input."""
        far = np.zeros(len(residuals), bool)
        if data.noise == "auto" and data.input_sd is None:
            far[data.is_measured] = self.outliers(residuals[data.is_measured], constants, floor)
        return far

    def ruled_out(self, mean: FloatArray, data: Dataset) -> BoolArray:
        """The rows that cannot occur if this is their mean."""
        return np.zeros(len(mean), bool)

    def influence(self, residuals: FloatArray, scale: float) -> FloatArray:
        """Weights under which far rows count less."""
        return 1 / np.hypot(2 * scale, residuals * bool(self.outlier_share))

    # For people and files

    def size_in_words(self, target: str, y: FloatArray) -> str:
        return f"{self.scale:.2g}"

    def method(self, data: Dataset) -> str:
        """Of the fit, as a paper names it."""
        return "maximum likelihood" if self.fitted else "weighted " * bool(np.ptp(data.weight)) + self.fitted_by

    def describe(self, target: str, data: Dataset) -> str:
        where = " on a row of median weight" if np.ptp(data.weight) else ""
        found = [own.describe(target, data) for own in self.structures]
        allowed = ["The errors allow for that."] * any(not own.needs_scale for own in self.structures)
        return " ".join([f"The scatter is about {self.size_in_words(target, data.y)}{where}.", *found, *allowed])

    def to_json(self) -> dict[str, Any]:
        structures = [{"family": own.name, **asdict(own)} for own in self.structures]
        own = {key: value for key, value in vars(self).items() if key != "degrees"}
        return {"family": self.name, **own, "structures": structures}


@dataclass(frozen=True, kw_only=True)
class Additive(Noise):
    """Errors of one size on all rows: what the other families are weighed against."""

    name: ClassVar[str] = "additive"

    @classmethod
    def for_search(cls, y: FloatArray) -> list[Noise]:
        return [cls()]

    @classmethod
    def for_weighing(cls, y: FloatArray) -> dict[Noise, float]:
        return {cls(): 0.0}

    @classmethod
    def for_state(cls, y: FloatArray) -> list[tuple[Noise, float]]:
        return [(cls(), 0.0)]
