"""The formulas of the grammar's corpus that are also laws of the judges' lists. Plain products of powers are too common
to belong to any list, and what the catalogue names is in the corpus as its entry."""

import json
import sys
from pathlib import Path

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.normal_form import loosened, to_normal_form
from t4sr.model.given import given_model
from t4sr.prior.fit_grammar import CORPUS

COLUMNS = [f"x{j}" for j in range(1, 30)]


def form_of(text: str) -> str | None:
    """Whatever its inputs, its coefficients and the order of its parts are: it errs towards calling two forms one."""
    try:
        model = given_model(text, COLUMNS, undeclared="constant")
        formula = model.with_values(np.random.default_rng(0).uniform(1.1, 1.9, len(model.bounds))).formula
        terms = loosened(to_normal_form(formula, [True] * len(COLUMNS)))
    except (ValueError, ArithmeticError):
        return None
    is_product = len(terms) == 1 and not any(base.argument for base, _ in terms[0].factors)
    return (
        None
        if is_product
        else "".join(sorted(sign for sign in skeleton(terms).replace("x", "") if sign != " "))
        + str(len(formula.columns))
    )


def laws() -> set[str | None]:
    def listed(name: str) -> list[dict]:
        return json.loads(Path(__file__).with_name(f"{name}.json").read_text())

    texts = [own["formula"] for name in ("srsd", "laws", "erbench", "heldout", "curves") for own in listed(name)]
    return {form_of(text) for text in [*texts, *(text for case in listed("experts") for text in case["models"])]} - {
        None
    }


if __name__ == "__main__":
    known, lines = laws(), [line for path in CORPUS.glob("*.txt") for line in path.read_text().splitlines()]
    found = [line for line in lines if (text := line.partition("#")[0].strip()) and form_of(text) in known]
    print(*found, f"{len(found)} of the corpus are in the lists", sep="\n")
    sys.exit(bool(found))
