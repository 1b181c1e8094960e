"""Templates for rates, as in `x'' = -k*x + f(x_dot)`. A name that is in several of them is one constant."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.data.series import Variables
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.model.system import joined, tied
from t4sr.ode.given import GivenRates, rates_by_state
from t4sr.prior.template import Template, read_template


class RateTemplate(NamedTuple):
    template: Template
    origins: Origins  # with its compound arguments

    def as_rate(self, filled: Model) -> Model:
        """In the system's own variables, with names only for the skeleton's constants."""
        names = self.template.skeleton.names
        return filled._replace(
            formula=self.origins.expanded(filled.formula), names=(*names, *[""] * (len(filled.names) - len(names)))
        )


def read_rate_templates(given: GivenRates, variables: Variables) -> dict[int, RateTemplate]:
    (rates, clauses), partial_forms, width = rates_by_state(given, variables), {}, len(variables.names)
    unused = [clause for clause in clauses if clause.strip()]
    for state, text in rates.items():
        names = read_template(text, variables.names, width, {})[0].skeleton.names
        own = [clause for clause in clauses if set(re.findall(r"[^\W\d]\w*", clause)) & set(names)]
        template, arguments = read_template(";".join([text, *own]), variables.names, width, {})
        partial_forms[state], unused = (
            RateTemplate(template, Origins(width, {}, arguments=tuple(arguments))),
            [one for one in unused if one not in own],
        )
    if unused:
        raise ValueError(f"{unused[0].strip()!r} names no constant of the template")
    return partial_forms


def sharing_names(rates: Sequence[Model], is_templated: Sequence[bool]) -> Model:
    """The rates as one system."""
    system, may_share = joined(rates), np.repeat(is_templated, [len(rate.bounds) for rate in rates])
    firsts = {system.names[j]: j for j in reversed(np.flatnonzero(may_share).tolist())}
    for j in reversed(np.flatnonzero(may_share).tolist()):
        if (name := system.names[j]) and firsts[name] < j:
            system = tied(system, firsts[name], j)
    return system
