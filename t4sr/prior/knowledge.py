"""What the user knows beforehand: units, statements about the shape, and a partial form."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from t4sr.data.dataset import Dataset
from t4sr.expression.formula import Formula
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.prior.shapes import Shapes
from t4sr.prior.statements import read_statements
from t4sr.prior.template import Template, read_template
from t4sr.prior.units import Units
from t4sr.tables.units import quantity

UNITS = "the units"  # what a formula breaks if it does not balance


class Knowledge(NamedTuple):
    units: Units | None = None
    shapes: Shapes | None = None
    template: Template | None = None

    def judge(self, model: Model) -> tuple[float, str]:
        """What a fitted model's units cost in nats, and what it breaks, if anything."""
        cost, is_allowed = self.units.judge(model) if self.units else (0.0, True)
        return cost, UNITS if not is_allowed else self.shapes.broken_by(model.formula) if self.shapes else ""

    def has_the_shape(self, formula: Formula) -> bool:
        """By the thorough check, for what is returned."""
        return not (self.shapes and self.shapes.broken_by(formula, thorough=True))


def _converted(data: Dataset, origins: Origins) -> Origins:
    """Angles in degrees are also offered in radians, and temperatures also from absolute zero."""
    of, scales = dict(origins.of), {}
    for j, name in enumerate(data.names):
        if (unit := name in data.stated_units and quantity(data.stated_units[name])) and (
            unit.zero or unit.is_in_degrees
        ):
            of[j], scales[j] = unit.zero, math.pi / 180 if unit.is_in_degrees else 1.0
    return origins._replace(of=of, scales=scales)


def knowledge_of(
    data: Dataset, origins: Origins, constraints: Sequence[str], text: str | None, dimensional_constants: bool
) -> tuple[Knowledge, Origins]:
    """With the columns that it adds to `origins`. `text` is the template."""
    origins, template = _converted(data, origins), None
    if text is not None:
        template, derived = read_template(text, data.names, origins.width + len(origins.of), origins.twins)
        origins = origins._replace(arguments=tuple(derived))
    units = Units(data, origins, dimensional_constants) if data.stated_units or not dimensional_constants else None
    statements = read_statements(constraints, data.names, data.target)
    return Knowledge(units, Shapes(statements, data, origins) if statements else None, template), origins
