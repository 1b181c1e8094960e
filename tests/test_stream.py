"""The broad generator, and a user's families."""

import subprocess
import sys
from random import Random

import numpy as np
import pytest
import reference_features
import sympy
from conftest import ROOT

from t4sr.expression.formula import Formula, complete_length
from t4sr.expression.operators import CONSTANT, VOCABULARY
from t4sr.expression.symbolic import to_sympy
from t4sr.synthesis import stream
from t4sr.synthesis.families import read_families
from t4sr.synthesis.grammar import draw_form


def misfits(examples):
    """For each example, how far its label, evaluated by SymPy, typically is from its table."""
    found = []
    for i, ids in enumerate(examples.ids):
        formula = Formula.from_network(ids[ids > 0]).with_constants(examples.constants[i, ids == CONSTANT])
        table, symbols = examples.table(i), [f"x{j + 1}" for j in range(examples.widths[i])]
        with np.errstate(all="ignore"):
            value = sympy.lambdify(symbols, to_sympy(formula, symbols))(*table[:, 1:].T)
        found.append(np.nanmedian(np.abs(value - table[:, 0]) / (np.abs(table[:, 0]) + table[:, 0].std())))
    return np.array(found)


def test_forms_are_complete_and_within_their_columns():
    rng = Random(0)
    for words, width in (draw_form(rng) for _ in range(3000)):
        assert complete_length([VOCABULARY.index(word) for word in words]) == len(words) <= 48
        assert 1 <= max(int(word[1]) for word in words if word[0] == "x") <= width <= 8


def test_labels_give_their_tables():
    errors = misfits(stream.draw_examples(150, [0]))
    assert errors.max() < 0.15 and 0.3 < np.mean(errors < 1e-12) < 0.7


def test_tables_have_the_flaws_of_real_ones():
    examples = stream.draw_examples(2000, [1])
    tables = [examples.table(i) for i in range(2000)]
    assert all(np.isfinite(table).all() and np.ptp(table[:, 0]) > 0 for table in tables)
    flaws = {
        "one input": lambda t: t.shape[1] == 2,
        "zeros": lambda t: (t == 0).any(),
        "a grid": lambda t: len(np.unique(t[:, 1])) < len(t) / 4,
        "an offset": lambda t: np.ptp(t[:, 1]) < 0.25 * t[:, 1].min(),
        "rounded": lambda t: np.allclose(t[:, 0], t[:, 0].round(4), 0, 1e-12),
        "few rows": lambda t: len(t) < 30,
    }
    assert not [name for name, has in flaws.items() if not 30 < sum(map(has, tables)) < 1000]


def test_the_seed_alone_decides_a_batch():
    first, other, again = (stream.draw_examples(20, seed) for seed in ([5, 0, 7], [5, 1, 7], [5, 0, 7]))
    assert all(map(np.array_equal, first, again)) and not np.array_equal(first.ids, other.ids)


def test_no_validation_form_is_trained_on():
    def forms(examples):
        return {tuple(sorted(VOCABULARY[token].rstrip("12345678") for token in ids)) for ids in examples.ids}

    assert not forms(stream.validation_examples(200)) & forms(stream.draw_examples(9000, [2]))


def test_the_stream_needs_no_paddle():
    code = "import sys, t4sr.synthesis.stream; sys.exit(bool({'paddle', 'pandas', 'sympy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_families_are_labelled_in_the_networks_units(tmp_path):
    lines = [
        "# mine",
        "a*t**2/(k - u) + exp(-t/9e5); t = 1e5..1e6, u = -3e-9..-1e-9 ; a = 1e-21..1e-20, k = 0..1e-9",
        "",
    ]
    (tmp_path / "mine.txt").write_text("\r\n".join(lines), "utf-8-sig")
    examples = stream.draw_examples(30, [0], read_families(tmp_path / "mine.txt"), 1.0)
    errors = misfits(examples)
    assert errors.max() < 0.05 and np.mean(errors < 1e-12) > 0.3
    assert all(np.abs(examples.table(i)).max() < 1e3 for i in range(30))
    assert len({ids.tobytes() for ids in examples.ids}) == 2  # one for each order of the columns


def test_a_family_may_have_a_left_side(tmp_path):
    (tmp_path / "mine.txt").write_text("a*t**2 ; t = 1..2 ; a = 3..4\nh(t) = a*t**2 ; t = 1..2 ; a = 3..4")
    plain, named = (family.draw(np.random.default_rng(0))[1] for family in read_families(tmp_path / "mine.txt"))
    assert np.array_equal(plain, named)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_families_in_another_encoding_are_refused_by_name(encoding, tmp_path):
    (tmp_path / "mine.txt").write_text("µ*t ; t = 0..1 ; µ = 1..2", encoding)
    with pytest.raises(ValueError, match=r"mine\.txt is not UTF-8"):
        read_families(tmp_path / "mine.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a*t", "write it as"),
        ("a*t; t = 0..1", "unknown name 'a'"),
        ("a*t; t = 0 to 1; a = 2", "cannot read the range 't = 0 to 1'"),
        ("t; t = 2..1", "from low to high"),
        ("log(t); t = -2..-1", "has no value"),
        ("t + 1 - t - 1; t = 0..0.1", "its terms cancel"),
        ("sinh(t); t = 0..1", "no word for sinh"),
        ("__import__('os'); t = 0..1", "unknown function|cannot read the formula"),
    ],
)
def test_a_bad_line_is_named(line, message, tmp_path):
    (tmp_path / "mine.txt").write_text(f"2*t; t = 0..1\n\n{line}\n")
    with pytest.raises(ValueError, match=f"line 3 of .*({message})"):
        read_families(tmp_path / "mine.txt")


def test_the_compiled_features_are_those_of_numpy():
    examples = stream.draw_examples(300, [3])
    lesson = stream.as_lesson(examples, 39)
    assert np.isfinite(lesson.row_tokens).all() and np.isfinite(lesson.column_tokens).all()
    gaps = []
    for i in range(300):
        rows, columns = reference_features.features(examples.table(i), 39)
        gaps.append(max(np.abs(rows - lesson.row_tokens[i]).max(), np.abs(columns - lesson.column_tokens[i]).max()))
    # The residuals of an exact fit, and the slopes of collinear columns, are rounding errors.
    assert np.quantile(gaps, 0.9) < 1e-5 and np.quantile(gaps, 0.99) < 0.05
