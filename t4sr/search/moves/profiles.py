"""Peaks, steps and poles. A fit moves one only a little, so each is tried at several places along a column."""

from collections.abc import Iterator

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import apply, constant, number
from t4sr.expression.operators import ADD, MUL
from t4sr.search.context import Context
from t4sr.search.splice import Parts, as_sites, patterns, splice

#: P is the distance from the centre, in widths.
_PROFILES = patterns(
    "add H mul ~1*H,~-0.3*H exp mul ~-1 sq P",
    "add H mul ~1*H inv add ~1 sq P",
    "add H mul ~0.3*H tanh,atan mul ~1 P",
    "add H mul ~0.1*H inv P",
    "mul H exp mul ~-0.5 sq P",
    "mul ~2 mul H inv add ~1 sq P",
    "mul ~2 mul H inv add 1 exp mul ~1,~-1 P",
    "mul ~2 mul H pow add 1 exp mul ~1,~-1 P ~-1",
    "mul ~1 mul H inv,sq,abs P",
    "mul ~1 mul H pow abs P ~-0.5,~0.5",
    "mul ~1 mul H exp mul ~1,~-1 inv P",
)


def add_shapes(context: Context) -> Iterator[Batch]:
    rng, (values, wanted, slopes) = context.rng, context.traced
    misses, pieces = np.nan_to_num((wanted[0] - values[0]) * slopes[0]), []
    for column in context.some(context.variables(6), 2):
        x = context.values(column)[: len(misses)]
        span = np.ptp(x)
        centres = [x[misses.argmax()], x[misses.argmin()], x[wanted[0].argmax()], *np.quantile(x, rng.random(2))]
        centres += [x.min() - span * rng.random() ** 2, x.max() + span * rng.random() ** 2]
        for centre in centres:
            width = span * 10 ** rng.uniform(-1.5, -0.3)
            pieces.append(apply(MUL, number(1 / width), apply(ADD, column, constant(0.01 * width - centre))))
    sites = as_sites(
        context.parent.formula, [0, *context.some(context.parts.products[1:], 2)], context.objective.screen_rows
    )
    yield splice(sites, _PROFILES, Parts(Batch.of(pieces), np.ones(len(pieces))))
