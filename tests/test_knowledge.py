"""Units, statements about the shape, and templates."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pint
import pytest
import sympy
from conftest import ROOT
from scipy import constants, special

from t4sr import SymbolicRegressor, fit_formula, load_result, read_table
from t4sr.data.quantities import quantity
from t4sr.prior.units import ConstantUnit
from t4sr.results.known_constants import known_product
from t4sr.search.templated import TemplatedPopulation

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
x1, x2, x3 = sympy.symbols("x1:4")


def table(law, width=1, rows=40, noise=0.0, seed=0, low=0.5, high=3.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(low, high, (rows, width))
    return X, law(*X.T) * (1 + noise * rng.standard_normal(rows))


def search(X, y, work=0.4, groups=None, units=None, **options):
    return SymbolicRegressor(work_limit=work, random_state=0, **options).fit(X, y, groups=groups, units=units).result_


def returned(result):
    return [*result.front, *result.rivals]


def test_a_constant_that_the_units_make_pure_may_be_a_simple_number():
    tables = (
        table(lambda length, angle: 3.7 * length / np.sin(angle), 2, 40, 0.01, seed, high=2.8) for seed in range(4)
    )
    found = [search(X, y, 0.7, units={"x1": "m", "x2": "1", "y": "m"}).law.sympy() for X, y in tables]
    assert sum(law.atoms(sympy.sin) == {sympy.sin(x2)} for law in found) >= 3


def test_the_pendulums_constant_has_its_unit_and_its_name(tmp_path):
    data = read_table(ROOT / "examples" / "pendulum.csv")
    result = search(data.X, data.y, units={"length": "m", "mass": "g", "period": "s"})
    assert result.law.units == {"c1": "s/m^0.5"} and result.law.consistent_with == {"c1": "2*pi/sqrt(g)"}
    result.save(tmp_path / "result.json")
    for again in (load_result(tmp_path / "result.json"), pickle.loads(pickle.dumps(result))):
        assert "s/m^0.5, consistent with 2*pi/sqrt(g)" in repr(again) and again.units["mass"] == "g"


@pytest.mark.parametrize(
    ("formula", "units"),
    [
        ("a*x1/(b + x1) + c*x2", {"x1": "mmol/L", "x2": "h", "y": "mg/min"}),
        ("a*exp(-k*x2)*sqrt(x1) + c", {"x1": "cm", "x2": "ms", "y": "N"}),
        ("x1 + a*x2**2*sin(w*x2)", {"x1": "km", "x2": "s", "y": "km"}),
        ("a*x1*log(x2/b)", {"x1": "kg m-3", "x2": "kPa", "y": "m²"}),
    ],
)
def test_constants_units_balance_by_pint(formula, units):
    X, y = table(lambda a, b: a + b, 2, noise=0.01)
    found, registry = fit_formula(formula, X, y, units=units).law.units, pint.UnitRegistry()
    values = {name: registry.Quantity(1.0, unit.replace("kg m-3", "kg/m^3")) for name, unit in (found | units).items()}
    value = sympy.lambdify(list(values), sympy.sympify(formula), "numpy")(*values.values())
    assert value.to(values["y"].units).magnitude == pytest.approx(
        float(sympy.sympify(formula).subs(dict.fromkeys(values, 1.0)))
    )


@pytest.mark.parametrize("text", ["length (m),t [s]\n", "length,t\nm,s\n"])
def test_units_come_from_a_header_or_a_row(text, tmp_path):
    from t4sr.api.discover import discover_in_table
    from t4sr.api.settings import Settings
    from t4sr.network.loading import bundled_model

    (tmp_path / "t.csv").write_text(text + "".join(f"{n},{0.37 * n * n}\n" for n in range(1, 12)))
    result = discover_in_table(
        read_table(tmp_path / "t.csv"), bundled_model, Settings(1, 0.2, None, 30, None, False), 0
    )
    assert list(result.law.units.values()) == ["s/m^2"]


def test_a_header_that_is_no_unit_is_a_label():
    X, y = table(lambda x: 2.7 * x)
    result = search(pd.DataFrame(X, columns=["size (blorps)"]), pd.Series(y, name="T (C)"))
    assert not result.law.units and "'blorps'" in result.notes[0] and "°C or coulomb" in result.notes[1]


@pytest.mark.parametrize("text", ["9**9**9", "m**9**9**9", "m^99^99", "__import__('os')", "3 m", "m" * 200])
def test_a_hostile_unit_is_not_worked_out(text):
    assert quantity(text) is None


def test_degrees_become_radians():
    X, y = table(lambda angle, v: v**2 * np.sin(np.radians(angle)) / constants.g, 2, low=5, high=80)
    law = search(X, y, units={"x1": "degree", "x2": "m/s", "y": "m"}, work=1).law
    assert law.sympy().has(sympy.sin) and "180" in repr(law) and law.consistent_with == {"c1": "1/g"}


def test_celsius_counts_from_absolute_zero():
    X, y = table(lambda t: 3e6 * np.exp(-4500 / (t + 273.15)), low=-10, high=90)
    law = search(X, y, units={"x1": "°C", "y": "1/s"}, work=1).law
    assert "273.15" in repr(law) and sorted(law.units.values()) == ["1/s", "K"]
    assert law.predict([[200.0]]) == pytest.approx(3e6 * np.exp(-4500 / 473.15))


def test_without_dimensional_constants_only_pure_numbers_remain():
    X, y = table(lambda m, v, h: 0.7 * m * v**2 + 0.3 * m * h, 3, noise=0.03)
    result = search(X, y, units={"x1": "kg", "x2": "m/s", "x3": "m", "y": "J"}, dimensional_constants=False)
    assert all(not any(law.units.values()) and x3 not in law.sympy().free_symbols for law in returned(result))
    assert all(law.units or law.constants.empty for law in returned(result))
    assert result.law.units and "speak against the units" in result.warnings[0]


def test_few_random_constants_get_a_name():
    rng, named = np.random.default_rng(0), []
    units = [
        (0, 1, -2, 0, 0),
        (0, -0.5, 1, 0, 0),
        (1, 2, -1, 0, 0),
        (0, 1, -1, 0, 0),
        (1, 2, -2, 0, -1),
        (-1, 3, -2, 0, 0),
    ]
    for unit, near in zip(units, (9.8, 0.3, constants.h, constants.c, constants.k, constants.G), strict=True):
        for value, reach in zip(near * np.exp(rng.uniform(-3, 3, 200)), 10 ** rng.uniform(-4, -1, 200), strict=True):
            named.append(known_product(value, reach * value, ConstantUnit("", np.r_[unit, 0, 0], 0.0)))
    assert 0 < np.mean([bool(name) for name in named]) < 0.05
    assert (
        known_product(8.99, 0.01, ConstantUnit("", np.array([1, 3, -4, -2, 0, 0, 0]), np.log(1e9)))
        == "1/(4*pi*epsilon_0)"
    )


def holds(statement, law, width):
    """By SymPy, on points of its own."""
    rng, symbols = np.random.default_rng(1), (x1, x2)[:width]
    curve = sympy.lambdify(symbols, law.sympy())
    along = np.linspace(0, 6, 3001) if statement != "y > 0" else np.linspace(1e-3, 6, 3001)
    others = rng.uniform(0.7, 2.8, (width - 1, 20, 1))
    with np.errstate(all="ignore"):
        values = curve(along + 1e-300, *others) + 0 * along
        far = [curve(np.float64(x), *others) for x in (1e13, 1e20)]
    return {
        "y > 0": lambda: values.min() >= 0,
        "0 <= y <= 4": lambda: values.min() >= -1e-12 and values.max() <= 4,
        "y rises with x1": lambda: np.diff(values).min() > -1e-9,
        "y = 1 at x1 = 0": lambda: np.allclose(values[..., 0], 1, atol=1e-6),
        "y levels off with x1": lambda: np.allclose(*far, atol=0.02),
        "y depends on x1": lambda: x1 in law.sympy().free_symbols,
    }[statement]()


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize(
    "statement",
    ["y > 0", "0 <= y <= 4", "y rises with x1", "y = 1 at x1 = 0", "y levels off with x1", "y depends on x1"],
)
def test_no_returned_formula_breaks_a_statement(statement, width):
    X, y = table(lambda x, z=2.0: 1 + z * (1 - np.exp(-0.6 * x)), width, 20, 0.05, seed=len(statement))
    result = search(X, y, constraints=[statement, "x1 from 0 to 6"], work=0.3)
    assert result.law.r2 > 0.6 and not [law for law in returned(result) if not holds(statement, law, width)]
    assert not any("speak against" in warning for warning in result.warnings)


def test_a_point_takes_the_place_of_a_constant():
    X, y = table(lambda t: 20 + 80 * np.exp(-0.9 * t), noise=0.01)
    law = search(X, y, constraints="y = 100 at x1 = 0").law
    assert law.predict([[0.0]]) == pytest.approx(100, abs=1e-7) and len(law.constants) == 2


def test_data_that_contradict_a_statement_give_a_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = search(*table(lambda x: 5 / x, noise=0.01), constraints=["y rises with x1"])
    assert not result.law.sympy().free_symbols and any(
        "against 'y rises with x1'" in str(own.message) for own in caught
    )


def test_statements_hold_in_every_group():
    X, y = table(lambda x: x / (1 + x), rows=60, noise=0.05)
    groups = np.arange(60) % 4
    result = search(X, y * (1 + groups), groups=groups, constraints=["y = 0 at x1 = 0", "y levels off with x1"])
    values = np.array([law.predict([[0.0], [1e9]], groups=g) for law in returned(result) for g in range(4)])
    assert np.abs(values[:, 0]).max() < 1e-8 and np.abs(values[:, 1]).max() < 50 and result.law.r2 > 0.9


def test_a_template_keeps_its_frame_and_finds_the_rest(tmp_path):
    X, y = table(lambda T, c: 7 * np.exp(-2.5 / T) * c / (0.8317 + c), 2, 80)
    result = search(pd.DataFrame(X, columns=["T", "conc"]), y, template="a*exp(-E/T)*f(conc)", work=1)
    assert result.stopped == "exact" and len(result.law.constants) == 3
    assert result.law.constants.value["E"] == pytest.approx(2.5)
    result.save(tmp_path / "result.json")
    assert load_result(tmp_path / "result.json").template == "a*exp(-E/T)*f(conc)"


@pytest.mark.parametrize("seed", range(3))
def test_no_returned_formula_leaves_the_template(seed):
    X, y = table(lambda a, b, c: 3 * np.log(a) + b / c + 0.3 * a * b, 3, noise=0.03, seed=seed)
    result = search(X, y, template="f(x1) + g(x2, x3)")
    rng = np.random.default_rng(0)
    p, q = rng.uniform(0.6, 2.9, (2, 30, 3))
    swapped = [np.c_[u[:, :1], v[:, 1:]] for u, v in ((p, q), (q, p))]
    for law in returned(result):
        np.testing.assert_allclose(law.predict(p) + law.predict(q), sum(map(law.predict, swapped)), atol=1e-9)
    assert result.law.r2 > 0.9 and np.isfinite(result.law.constants.error).all()


def test_a_function_of_a_compound_argument():
    X, y = table(lambda a, b, c: c * np.tanh(1.3 * a / b), 3, 80)
    result = search(X, y, template="x3*f(x1/x2)", work=1)
    assert result.stopped == "exact" and result.law.predict([[9, 20, 2.0]]) == pytest.approx(2 * np.tanh(1.3 * 0.45))


def test_a_template_with_groups():
    X, y = table(lambda T, c: np.exp(-2.5 / T) * c**2, 2, 90, 0.01)
    groups = np.arange(90) % 3
    result = search(X, y * (2 + groups), groups=groups, template="a*exp(-E/x1)*f(x2)")
    assert result.law.group_constants.a.tolist() == pytest.approx([2, 3, 4], rel=0.03)
    assert all(re.match(r"a\*exp\(-E/x1\)", law._equations("named")[0].text()) for law in returned(result))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"x1": "blorp"}}, "cannot read the unit 'blorp' of x1"),
        ({"units": {"z": "m"}}, "units names 'z'"),
        ({"units": {"x1": "m", "x2": "kg", "y": "s"}, "dimensional_constants": False}, "no formula can balance"),
        ({"dimensional_constants": False}, "needs the unit of every column"),
        ({"constraints": ["y is nice"]}, "cannot read the constraint 'y is nice'"),
        ({"constraints": ["y rises with z"]}, "unknown column 'z'"),
        ({"constraints": ["y > 1", "y = 0 at x1 = 0"]}, "cannot both hold"),
        ({"constraints": ["x1 from 3 to 1"]}, "from low to high"),
        ({"template": "a*x1"}, "needs an unknown function"),
        ({"template": "f(x1) + f(x2)"}, "each once"),
        ({"template": "f(k*x1)"}, "arguments of f"),
        ({"template": "expp(x1)*f(x2)"}, "unknown function 'expp'"),
        ({"template": "f(log(-x1))"}, "has no value"),
        ({"template": "__import__('os')"}, "cannot read the formula"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        search(*table(lambda a, b: a * b, 2), **options)


def test_the_estimator_stays_small():
    assert len(SymbolicRegressor().get_params()) <= 18


def test_an_unknown_function_under_a_root_may_have_to_be_negative():
    X = np.random.default_rng(0).uniform([-9, 1], [-1, 3], (60, 2))
    y = np.sqrt(-2.5 * X[:, 0] * X[:, 1] ** 3)
    law = search(X, y, template="sqrt(x1*f(x2))").law
    assert law.predict([[-20.0, 7.0]]) == pytest.approx(np.sqrt(50 * 7**3))


def test_a_template_keeps_its_lighter_formulas_when_time_runs_out(monkeypatch):
    """With only the longest and a constant left, the constant was chosen."""
    settle = TemplatedPopulation.settle

    def late(population):
        population.scorer.run.deadline = 0.0
        settle(population)

    monkeypatch.setattr(TemplatedPopulation, "settle", late)
    X, y = table(lambda x: special.k0(x) * special.erf(3 * x), rows=400, low=0.05)
    result = search(X, y, 1.0, template="f(x1)*exp(g(x1) - a*x1)")
    assert result.law.r2 > 0.999 and len(result.front) > 2
    assert all(law.r2 > 0.9 for law in result.front if law.size > result.law.size)  # a robust loss once hid their poles
