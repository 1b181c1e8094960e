"""A user's name for something, in LaTeX that pdfLaTeX sets with no package but amsmath."""

import re
import unicodedata

_TEXT = {sign: "\\" + sign for sign in "{}$&#_%"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "\n": " ",
    "–": "--",
    "’": "'",
}
_LETTERS = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau"
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_MATH = (
    {chr(ord("α") + n): "\\" + name for n, name in enumerate(f"{_LETTERS} upsilon phi chi psi omega".split())}
    | {letter: "\\" + name for letter, name in zip("ΓΔΘΛΞΠΣΥΦΨΩ", _CAPITALS.split(), strict=True)}
    | dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ−", "oABEZHIKMNOPTX-", strict=True))
    | {"°": r"{}^\circ", "·": r"\cdot", "⋅": r"\cdot", "±": r"\pm", "×": r"\times", "∆": r"\Delta", "∞": r"\infty"}
)
_SCRIPTS = re.compile("([⁰¹²³⁴-⁹⁺⁻]+|[₀-₉₊₋]+)")


def _in_text(sign: str) -> str:
    return f"${_MATH[sign]}$" if sign in _MATH else _TEXT.get(sign, sign)


def latex_name(name: str) -> str:
    """Scripts other than Latin and Greek stay as they are, and need a font that has them."""
    plain = unicodedata.normalize("NFKC", name)
    if (match := re.fullmatch(r"([A-Za-zΑ-Ωα-ω])([0-9]*)", plain)) and not re.search("[⁰¹²³⁴-⁹]", name):
        return _MATH.get(match[1], match[1]) + f"_{{{match[2]}}}" * bool(match[2])
    parts: list[str] = []
    for place, part in enumerate(_SCRIPTS.split(name)):
        plain = unicodedata.normalize("NFKC", part)
        script = f"${'_' if part >= '₀' else '^'}{{{plain.replace('−', '-')}}}$"
        parts += [script] if place % 2 else map(_in_text, plain)
    return rf"\text{{{''.join(parts)}}}"
