"""How large an error counts on each row: the same everywhere, in proportion to y, or in between."""

from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray

DEGREES = 4.0  # of the Student-t distribution that errors are taken to follow, so that outliers do not steer a fit
_PREFERENCE_FOR_ADDITIVE = 3.0  # in nats: the other models have a knee to choose


class Noise(NamedTuple):
    """Errors of size `hypot(y, knee)` times a common scale; with an infinite knee, of one size on all rows."""

    knee: float

    @property
    def additive(self) -> bool:
        return self.knee == np.inf

    def size_at(self, y: FloatArray) -> FloatArray:
        return np.ones_like(y) if self.additive else np.hypot(y, self.knee)

    def errors(self, predicted: FloatArray, y: FloatArray) -> FloatArray:
        """Differences on the scale where the noise is even, which is logarithmic above the knee."""
        if self.additive:
            return predicted - y
        plain = (predicted - y) / self.size_at(y)
        return np.where(np.abs(plain) < 1e-6, plain, np.arcsinh(predicted / self.knee) - np.arcsinh(y / self.knee))


ADDITIVE = Noise(np.inf)


def typical_size(values: FloatArray, share: float = 0.5) -> float:
    """The size that this share of the finite values other than zero lie under; 1 if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    position = int(share * (len(sizes) - 1))
    return float(np.partition(sizes, position)[position]) if len(sizes) else 1.0


def noise_models(y: FloatArray) -> list[Noise]:
    """From relative to additive."""
    smallest = max(typical_size(y, 0.0), 1e-90 * typical_size(y, 1.0))
    knees = [
        smallest * (1.0 if (y == 0).any() else 0.1),
        *(typical_size(y, share) for share in (0.1, 0.25, 0.4, 0.55, 0.75)),
    ]
    return [*(Noise(knee) for knee in sorted({max(knee, 0.1 * smallest) for knee in knees})), ADDITIVE]


def gentle(noise: Noise, y: FloatArray) -> Noise:
    """For first fits. Where y changes sign, a low knee is a wall that a fit from a poor start cannot cross."""
    return Noise(max(noise.knee, typical_size(y, 0.15))) if y.min() <= 0 <= y.max() else noise


def handicap(noise: Noise, rows: int) -> float:
    """What a model's log-likelihood must gain to be chosen. A handful of rows cannot tell the models apart."""
    return 0.0 if noise.additive else _PREFERENCE_FOR_ADDITIVE + 0.02 * rows
