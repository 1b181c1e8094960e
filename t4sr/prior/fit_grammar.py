"""Fits the grammar's probabilities to the corpus and the catalogue: `python -m t4sr.prior.fit_grammar`."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from t4sr.expression.algebra import Sum
from t4sr.expression.normal_form import loosened, to_normal_form
from t4sr.model.given import given_model
from t4sr.model.model import Model
from t4sr.prior.catalogue import BUNDLED, read_catalogue
from t4sr.prior.grammar import FITTED, OUTCOMES, Choice, Derivation, shorter

CORPUS = Path(__file__).with_name("corpus")
_COLUMNS = [f"x{j}" for j in range(1, 10)]
_STRENGTHS, _FOLDS = (1, 2, 4, 8, 16, 32, 64), 5
Table = dict[str, dict[str, float]]


def _forms(model: Model) -> list[Sum]:
    """As the search meets it. A law of several inputs is as often found with its own numbers as with fitted ones."""
    model = model.with_values(np.random.default_rng(0).uniform(1.1, 1.9, len(model.bounds)))
    terms = to_normal_form(model.formula, [True] * len(_COLUMNS))
    return [loosened(terms), *[terms] * (len(model.formula.columns) > 1)]


def corpus() -> Iterator[Model]:
    yield from (entry.model for entry in read_catalogue(BUNDLED))
    for path in sorted(CORPUS.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if text := line.partition("#")[0].strip():
                yield given_model(text, _COLUMNS, undeclared="constant")


def _choices(model: Model) -> Counter[Choice]:
    return Counter(own for terms in _forms(model) for own in Derivation(terms, len(model.formula.columns)).choices)


def _table(formulas: Iterable[Counter[Choice]], strength: float) -> Table:
    """Each question's answers are drawn towards those of the next shorter question, with the weight of so many."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (question, answer), count in sum(formulas, Counter[Choice]()).items():
        for key in shorter(question):
            counts[key][answer] += count
    table: Table = {}
    for key in sorted(counts):
        answers = OUTCOMES[key.partition(", ")[0]]
        before = table.get(key.rpartition(", ")[0]) or dict.fromkeys(answers, 1 / len(answers))
        table[key] = {
            own: (counts[key][own] + strength * before[own]) / (counts[key].total() + strength) for own in answers
        }
    return table


def _loss(table: Table, formulas: Iterable[Counter[Choice]]) -> float:
    choices = sum(formulas, Counter[Choice]()).items()
    return -sum(
        n * math.log(next(table[key] for key in shorter(asked) if key in table)[answer])
        for (asked, answer), n in choices
    )


def fitted() -> Table:
    """With the strength that predicts held-out formulas best."""
    formulas = [_choices(model) for model in corpus()]
    folds = [([own for i, own in enumerate(formulas) if i % _FOLDS != k], formulas[k::_FOLDS]) for k in range(_FOLDS)]
    strength = min(_STRENGTHS, key=lambda own: sum(_loss(_table(some, own), rest) for some, rest in folds))
    return {
        key: {answer: float(f"{chance:.4g}") for answer, chance in row.items()}
        for key, row in _table(formulas, strength).items()
    }


if __name__ == "__main__":
    rows = (f" {json.dumps(key)}: {json.dumps(row)}" for key, row in fitted().items())
    FITTED.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
