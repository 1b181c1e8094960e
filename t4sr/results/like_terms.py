"""A sum of like terms as people read it: its baseline, and one term for all."""

from collections.abc import Mapping, Sequence

from t4sr.expression.formula import variable
from t4sr.expression.writing import Written
from t4sr.model.like_terms import ORIGIN, own_constants, parts_of
from t4sr.model.model import Model


class WrittenSum(Written):
    """`texts` has those of the model's constants. Only its text and its MathML are short."""

    def __init__(self, whole: Written, model: Model, texts: Mapping[str, str]) -> None:
        super().__init__(whole.formula, whole.names, whole.constants, True)
        assert model.terms
        numbered, column = own_constants(model.terms), [variable(model.formula.columns[0])]

        def shown(names: Sequence[str]) -> list[str]:
            return [name + "_" * (name in whole.names) if name in numbered else texts[name] for name in names]

        parts = filter(None, parts_of(model.terms, ORIGIN in model.names))
        *self.baseline, self.term = (
            Written(own.formula.substituted(column), whole.names, shown(own.constants), True) for own in parts
        )
        self.number = model.terms.number

    def text(self) -> str:
        return " + ".join(
            [*(own.text() for own in self.baseline), f"the sum of {self.number} terms {self.term.text()}"]
        )

    def mathml(self) -> str:
        sign = f"<munderover><mo>∑</mo><mn>1</mn><mn>{self.number}</mn></munderover>"
        sign = f'<math displaystyle="true">{"<mrow></mrow><mo>+</mo>" * len(self.baseline)}{sign}</math>'
        return "".join([*(own.mathml() for own in self.baseline), sign, self.term.mathml()])
