"""The units of a system: each equation over its own left side has the unit of a rate."""

from dataclasses import replace

from t4sr.data.dataset import Dataset
from t4sr.expression.formula import apply, variable
from t4sr.expression.operators import ADD, INV, MUL, NUMBER
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.model.system import roots
from t4sr.prior.units import Units


def units_of(data: Dataset, layout: Layout) -> Units | None:
    """For what `balanced` gives. None if the time has no unit."""
    stated, variables = data.stated_units, layout.variables
    if not (time := stated.get(variables.time)):
        return None
    speeds, rate = {f"{name}_dot": f"({stated[name]})/({time})" for name in layout.states if name in stated}, "1"
    rate += f"/({time})" * variables.order
    names, stated = [*layout.names, *layout.outputs, " rate"], speeds | stated | {"": rate, " rate": rate}
    return Units(replace(data, names=names, target="", stated_units=stated), Origins(len(names), {}), True)


def balanced(model: Model, layout: Layout) -> Model:
    """An output or a start is multiplied by a rate, which is the last column. A plain number is in any unit."""
    width, shares = len(layout.names), []
    lefts = [*range(len(layout.states)), *range(width, width + len(layout.outputs)), *layout.places([*layout.started])]
    for place, (root, left) in enumerate(zip(roots(model.formula, layout.equations), lefts, strict=True)):
        part, rate = (
            model.formula.subtree(root),
            [variable(width + len(layout.outputs))] * (place >= len(layout.states)),
        )
        shares += [apply(MUL, part, apply(INV, variable(left)), *rate)] * (part.tokens.tolist() != [NUMBER])
    return model._replace(formula=apply(ADD, *shares or [variable(width + len(layout.outputs))]))
