"""The endless stream that the bundled kind of network learns from. It needs neither Paddle nor PyTorch."""

import zlib
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from t4sr.expression.evaluate import definitions
from t4sr.expression.operators import CONSTANT, SOS, VOCABULARY
from t4sr.network.decoding import MAX_TOKENS, size_class
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROW_FEATURES, ROWS, fill_features
from t4sr.runtime.arrays import IntArray
from t4sr.synthesis.families import Family
from t4sr.synthesis.grammar import draw_form
from t4sr.synthesis.measuring import Examples, measure

SIZE_WEIGHT = 0.06  # of the loss on the sizes of constants, beside that on tokens
_TABLES_PER_FORM = 3, 8  # the fewest and the most: a form costs more to draw than a table
_FORMS_PER_BATCH = 256  # beyond these, a batch takes more tables of each
_ID = {word: token for token, word in enumerate(VOCABULARY)}
_VALIDATION_SEED = 2**32


def is_held_out(words: Sequence[str]) -> bool:
    """One in 32 of the longer forms is never trained on, under any naming or order of its variables."""
    return (
        len(words) > 15 and zlib.crc32(" ".join(sorted(word.rstrip("12345678") for word in words)).encode()) % 32 == 0
    )


def _blank(count: int) -> Examples:
    ids, (widths, rows) = np.zeros((count, MAX_TOKENS), np.int64), np.zeros((2, count), np.int64)
    return Examples(ids, np.zeros((count, MAX_TOKENS)), np.zeros((count, COLUMNS, ROWS)), widths, rows)


def _from_grammar(count: int, rng: np.random.Generator, held_out: bool) -> Examples:
    forms = Random(int(rng.integers(2**62)))
    repeats = 1 if held_out else int(np.clip(count // _FORMS_PER_BATCH, *_TABLES_PER_FORM))
    drawn = _blank(count)
    while len(lacking := np.flatnonzero(drawn.rows == 0)):
        fresh = drawn if len(lacking) == count else _blank(len(lacking))
        fresh.ids[:] = 0
        for i in range(0, len(lacking), repeats):
            words, width = draw_form(forms)
            while is_held_out(words) != held_out:
                words, width = draw_form(forms)
            fresh.ids[i : i + repeats, : len(words)], fresh.widths[i : i + repeats] = [_ID[w] for w in words], width
        measure(fresh, int(rng.integers(2**31)), definitions())
        for whole, part in zip(drawn, fresh, strict=True) if fresh is not drawn else ():
            whole[lacking] = part
    return drawn


def draw_examples(
    count: int, seed: Sequence[int], families: Sequence[Family] = (), share: float = 0.0, held_out: bool = False
) -> Examples:
    """The `seed`, such as (run, rank, index), alone decides them. That `share` of them comes from the families."""
    rng = np.random.default_rng(seed)
    examples = _from_grammar(count, rng, held_out)
    for i in np.flatnonzero(rng.random(count) < share) if families else ():
        (words, constants), table = families[rng.integers(len(families))].draw(rng)
        examples.ids[i], examples.constants[i] = 0, 0.0
        examples.ids[i, : len(words)] = [_ID[word] for word in words]
        examples.constants[i, examples.ids[i] == CONSTANT] = constants
        examples.tables[i, : table.shape[1], : len(table)] = table.T
        examples.rows[i], examples.widths[i] = len(table), table.shape[1] - 1
    return examples


def validation_examples(count: int) -> Examples:
    """The same in every run, and of forms that no run trains on."""
    return draw_examples(count, [_VALIDATION_SEED], held_out=True)


class Lesson(NamedTuple):
    """Examples as a network takes them."""

    row_tokens: NDArray[np.float32]
    column_tokens: NDArray[np.float32]
    previous: IntArray  # the token before each
    tokens: IntArray
    sizes: IntArray  # the class of each constant's size, and -1 at other tokens

    def part(self, which: IntArray) -> "Lesson":
        """Without columns of mere padding."""
        length = np.count_nonzero(self.tokens[which], axis=1).max()
        return Lesson(self.row_tokens[which], self.column_tokens[which], *(a[which, :length] for a in self[2:]))


def as_lesson(examples: Examples, row_tokens: int) -> Lesson:
    rows = np.zeros((len(examples.ids), row_tokens, ROW_FEATURES), np.float32)
    columns = np.zeros((len(examples.ids), COLUMNS, COLUMN_FEATURES), np.float32)
    for i, (width, count) in enumerate(zip(examples.widths.tolist(), examples.rows.tolist(), strict=True)):
        fill_features(examples.tables[i, : width + 1], count, rows[i], columns[i])
    previous = np.pad(examples.ids[:, :-1], ((0, 0), (1, 0)), constant_values=SOS)
    sizes = np.where(examples.ids == CONSTANT, size_class(examples.constants), -1)
    return Lesson(rows, columns, previous, examples.ids, sizes)


def learning_rate_share(step: int, progress: float, warmup: int) -> float:
    """Up over `warmup` steps, level, and down to nearly nothing over the last three quarters of the run."""
    return min((step + 1) / max(warmup, 1), 1.0, max(1 - progress, 0.0) / 0.75 + 0.003)
