"""Laws that the search alone mostly misses, without and with their outer frame as a template. The catalogue is off.

    python templates.py [--seconds 10]

A language model wrote the frames, knowing the laws. The judge is that of judge.py.
"""

import argparse
import json
import warnings
from pathlib import Path

from judge import attempt

from t4sr import SymbolicRegressor

FRAMES = {
    "butler-volmer": "x1*(exp(f(x2, x3, x4)) - exp(g(x2, x3, x4)))",
    "haaland": "a/log(f(x1, x2))**2",
    "morse": "x1*(1 - exp(f(x2, x3, x4)))**2",
    "hodgkin-huxley-alpha-n": "f(x1)/(1 - exp(g(x1)))",
    "bethe-weizsacker": "a*(x1 + x2) - b*(x1 + x2)**(2/3) - f(x1)/(x1 + x2)**(1/3) - g(x2 - x1)/(x1 + x2)",
    "keijzer-4": "x1**3*exp(-x1)*f(sin(x1), cos(x1))",
    "livermore-3": "sin(f(x1))*cos(g(x1)) - a",
    "generalized-exponential": "f(x1)*exp(g(x1) - exp(-a*x1))",
    "phybench-24": "x3*log(f(x4)/tan(x1/2))/log(g(x2)/tan(x1/2))",
    "phybench-28": "x1**2*x2**2*f(x3)**1.5/g(x1, x3)",
    "phybench-42": "x1*sqrt(x1**2 - x2**2)*f(x1, x2, sqrt(x1**2 - x2**2))/(x2*(2*x1**3 + x2**3)**2)",
    "phybench-44": "sqrt(x2*f(x1, x3)*sqrt(x1**2 + x3**2)/(x4*x5))/x1**2",
    "phybench-48": "x1**2*x2*x3*x4*x5**2*x6*f(x5*x7)*cos(2*pi*x8*x9)",
    "phybench-54": "sqrt(x1*(x2**2 + x3**2)**3.5/(x4*x5*f(x2, x3)))",
    "phybench-62": "x1/(a*x2*x3**2 + x4**2*x5*(f(x3*x6)*exp(2*x3*x6) + b)/x6**4)",
    "phybench-68": "sqrt(x1*x2*x3*f(cos(pi/x6))/(x4*x5))",
    "phybench-78": "a/sqrt(f(x1, x2)) - a",
}


def solver_with(template):
    def solver(X, y, seconds):
        return SymbolicRegressor(seconds, template=template, catalogue=False, random_state=0).fit(X, y).sympy()

    return solver


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args(namespace=argparse.Namespace(seed=0, dummies=False, rows=8000, noise=0.0, lenient=False))
    warnings.simplefilter("ignore")
    lists = (json.loads(Path(__file__).with_name(f"{name}.json").read_text()) for name in ("laws", "erbench"))
    problems, missed, gained = {p["name"]: p for listed in lists for p in listed}, 0, 0
    attempt(problems["manning"], solver_with(None), args)  # loads and compiles
    for name, frame in FRAMES.items():
        if attempt(problems[name], solver_with(None), args)[0]:
            print(f"{name:24} needs no template", flush=True)
            continue
        found, _, _, answer = attempt(problems[name], solver_with(frame), args)
        missed, gained = missed + 1, gained + found
        print(f"{name:24} {'recovered' if found else 'missed':9} {str(answer)[:150]}", flush=True)
    print(f"recovered with a template: {gained} of the {missed} that were missed without")


if __name__ == "__main__":
    main()
