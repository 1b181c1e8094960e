"""Evaluates each written form of a formula, without the code that wrote it."""

import math
import re

import numpy as np
import sympy
from scipy import special

_SHEET = {
    name.upper(): getattr(math, name)
    for name in ["sqrt", "exp", "sin", "cos", "tan", "tanh", "sinh", "cosh", "asin", "acos", "atan", "erf", "log10"]
}
_SHEET |= {"POWER": math.pow, "LN": math.log, "PI": lambda: math.pi, "ABS": abs, "MIN": min, "MAX": max}
_SHEET |= {
    "SIGN": lambda a: (a > 0) - (a < 0),
    "ERFC": math.erfc,
    "GAMMA": math.gamma,
    "BESSELJ": lambda a, n: special.jv(n, a),
}
_LATEX = {"min": sympy.Min, "max": sympy.Max, "step": sympy.Heaviside, "lg": lambda a: sympy.log(a, 10)}
_LATEX |= {"jzero": lambda a: sympy.besselj(0, a), "jone": lambda a: sympy.besselj(1, a), "lambert": sympy.LambertW}
_LATEX |= {"voigt": lambda u, a: special.wofz(complex(u, a)).real}


def python_function(source):
    namespace = {}
    exec(source, namespace)
    return namespace["law"]


def spreadsheet_value(text, row):
    """As in a spreadsheet, dividing by 0 is an error, and IF works out only the branch that it takes."""
    assert re.fullmatch(r"=[A-Z0-9_.,+*/()>=-]+", text) and "**" not in text
    if text.startswith("=LET("):  # as the whole formula; its IFs must not work out the other branch either
        names = re.sub(r",(Z_|W_\d),", r";\1=", "," + text[5:-1].rpartition(",")[0] + ",").strip(";,").split(";")
        known = _SHEET | {"A2": row[0], "LN": np.log, "SQRT": np.sqrt, "IF": np.where}
        with np.errstate(all="ignore"):
            exec("\n".join(names), known)
        return known[text[:-1].rpartition(",")[2]]
    source = re.sub(r"(?<=\d)=(?=0,)", "==", text[1:])
    source = re.sub(r"(=0,[^,]+,)", r"\1lambda:", source)
    cells = {f"{letter}2": float(value) for letter, value in zip("ABC", row, strict=False)}
    return eval(source, _SHEET | cells | {"IF": lambda test, yes, no: yes if test else no()})


def latex_value(text, row):
    """Reads the LaTeX back by rewriting it, innermost group first."""
    text = (
        re.sub(r"\\left\|", "Abs(", text).replace(r"\right|", ")").replace(r"\log_{10}", r"\lg").replace(r"\pi", "pi")
    )
    text = re.sub(r"\\left|\\right", "", text).replace(r"\,", "*").replace(r"\times", "*").replace(r"\cdot", "*")
    text = text.replace("J_0", r"\jzero").replace("J_1", r"\jone").replace("W{", r"\lambert{").replace("Gamma", "gamma")
    text = re.sub(r"\\operatorname\{(\w+)\}", r"\\\1", text)
    steps = [
        (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"\\(?!frac)([a-z]+)\{\(([^{}]*,[^{}]*)\)\}", r"\1(\2)"),
        (r"\\(?!frac)([a-z]+)\{([^{}]*)\}", r"\1(\2)"),
        (r"\^\{([^{}]*)\}", r"**(\1)"),
        (r"(?<=\()\{([^{}]*)\}", r"(\1)"),
    ]
    for _ in range(12):
        for pattern, replacement in steps:
            text = re.sub(pattern, replacement, text)
    return float(sympy.sympify(text, dict(zip("abc", row, strict=False)) | _LATEX))
