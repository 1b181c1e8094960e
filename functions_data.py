"""Generated and SRSD data, as the Solver and the evaluation take them."""

import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from t4sr.expression import skeleton
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.expression.operators import PAD, SOS
from t4sr.expression.parse import parse
from t4sr.expression.skeleton import NotAFormula, Words
from t4sr.expression.symbolic import to_sympy
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.synthesis.dataset import paired_files, read_label

SPLITS = ("train", "val", "test")
SRSD_SETS = ("easy", "medium", "hard")
_PROBLEM_LIST = Path(__file__).parent / "benchmarks" / "srsd.json"


def _as_target(words: Words, vocab_library: Sequence[str], seq_length_max: int) -> list[int]:
    """SOS, the ids, and padding. The error says why the model cannot write these words."""
    if unknown := [word for word in words if word not in vocab_library]:
        raise NotAFormula(f"{unknown[0]} is not in the vocabulary")
    if len(words) > seq_length_max:
        raise NotAFormula(f"the formula is longer than {seq_length_max} tokens")
    return [SOS, *(SOS + 1 + vocab_library.index(word) for word in words), *[PAD] * (seq_length_max - len(words))]


def _read_table(path: Path) -> NDArray[np.float32]:
    try:
        table = np.asarray(np.load(path, allow_pickle=False), np.float32)
    except (ValueError, EOFError) as error:
        raise ValueError(f"cannot read the table {path}: {error}") from None
    if table.ndim != 2 or not np.isfinite(table).all():
        raise ValueError(f"{path} is not a two-dimensional table of finite numbers")
    return table


class DataFuncs:
    """A generated data set, split by formula: no formula of one part occurs in another.

    `values_train` is [table, row, column, 1] and `targets_train` [table, 1 + seq_length_max]; so for `val` and `test`.
    """

    def __init__(
        self,
        data_path: str | Path,
        vocab_library: Sequence[str],
        seq_length_max: int,
        ratio: Sequence[float],
        shuffle: bool = True,
        seed: int = 0,
    ) -> None:
        if len(ratio) != 3 or min(ratio) < 0 or not 0 < sum(ratio) < 1 + 1e-9:
            raise ValueError(f"ratio must be three shares that add up to at most 1, not {list(ratio)}")
        self.vocab_library, self.seq_length_max = list(vocab_library), seq_length_max
        groups, rng = self._by_formula(Path(data_path)), np.random.default_rng(seed)
        order = rng.permutation(len(groups)) if shuffle else np.arange(len(groups))
        counts = [max(round(share * len(groups)), share > 0) for share in ratio]
        counts[0] = min(counts[0], len(groups) - sum(counts[1:]))
        if counts[0] < (ratio[0] > 0):
            raise ValueError(f"{data_path} has only {len(groups)} usable formulas, too few to split; generate more")
        self._examples: dict[str, list[tuple[Path, list[int]]]] = {}
        for split, members in zip(SPLITS, np.split(order, np.cumsum(counts)), strict=False):
            examples = [example for member in members for example in groups[member]]
            self._examples[split] = [examples[i] for i in rng.permutation(len(examples))] if shuffle else examples
        self._shape = _read_table(groups[0][0][0]).shape
        self.values_train, self.targets_train = self._load("train")
        self.values_val, self.targets_val = self._load("val")
        self.values_test, self.targets_test = self._load("test")
        if len(self.values_train) and not np.ptp(self.values_train[:100, :, 2 if self._shape[1] == 14 else 1 :]):
            warnings.warn(f"the tables in {data_path} hold no inputs, only y; generate them again", stacklevel=2)

    def _by_formula(self, folder: Path) -> list[list[tuple[Path, list[int]]]]:
        by_label, skipped = defaultdict(list), Counter[str]()
        by_formula: dict[Words, list[tuple[Path, list[int]]]] = defaultdict(list)
        for table, label in paired_files(folder):
            by_label[read_label(label)].append(table)
        for words, tables in by_label.items():
            try:
                target = _as_target(words, self.vocab_library, self.seq_length_max)
                by_formula[skeleton.canonical(words)] += [(table, target) for table in tables]
            except NotAFormula as reason:
                skipped[str(reason).partition(":")[0]] += len(tables)
        for why, tables_skipped in skipped.items():
            warnings.warn(f"skipped {tables_skipped} tables in {folder}: {why}", stacklevel=3)
        return list(by_formula.values())

    def _load(self, split: str) -> tuple[NDArray[np.float32], IntArray]:
        examples = self._examples[split]
        values = np.empty((len(examples), *self._shape, 1), np.float32)
        for value, (path, _) in zip(values, examples, strict=True):
            if (table := _read_table(path)).shape != self._shape:
                raise ValueError(f"{path} has the shape {table.shape}, and other tables {self._shape}")
            value[..., 0] = table
        return values, np.array([target for _, target in examples], np.int64).reshape(-1, 1 + self.seq_length_max)

    def init_data(self, mode: str = "train") -> None:
        """Reads one part from disk again."""
        if mode not in SPLITS:
            raise ValueError(f"unknown mode {mode!r}; choose from {', '.join(SPLITS)}")
        vars(self)[f"values_{mode}"], vars(self)[f"targets_{mode}"] = self._load(mode)


class SRSDProblem(NamedTuple):
    name: str
    formula: str
    first_index: int  # of its variables' names: the published files count from x0
    table: FloatArray  # y, x1..xk
    angles: list[bool]  # for each input


def _parsed(formula: str, first_index: int, width: int) -> Formula:
    return parse(formula, [f"x{j + first_index}" for j in range(width)], undeclared="refused").formula


def _angles(info: dict[str, Any], width: int) -> list[bool]:
    """The published lists start with the target, hold constants too, and leave dummy columns out."""
    units = info.get("si-derived_units", [])
    kinds = zip(units[1:], info.get("properties", ["V"] * len(units))[1:], strict=False)
    flags = iter([unit == "$rad$" for unit, kind in kinds if kind.startswith("V")])
    return [f"x{j}" not in info.get("dummy_vars", []) and next(flags, False) for j in range(width)]


def published_problems(folder: Path) -> Iterator[SRSDProblem]:
    """From `supp_info.json` and `test/`. The pickles in `true_eq/` are never opened."""
    if not (folder / "supp_info.json").is_file():
        raise FileNotFoundError(f"{folder} is not an SRSD folder: it has no supp_info.json")
    described = json.loads((folder / "supp_info.json").read_bytes())
    for name in sorted({*described, *(path.stem for path in (folder / "test").glob("*.txt"))}):
        path, info = folder / "test" / f"{name}.txt", described.get(name, {})
        table = np.roll(np.loadtxt(path, ndmin=2), 1, axis=1) if path.is_file() else np.empty((0, 1))
        yield SRSDProblem(name, info.get("sympy_eq_str", ""), 0, table, _angles(info, table.shape[1] - 1))


def drawn_problems(srsd_set: str, seed: int, rows: int = 4000) -> Iterator[SRSDProblem]:
    """Tables drawn as the published ones were, from the list of problems; of two signs, only the positive."""
    for number, problem in enumerate(json.loads(_PROBLEM_LIST.read_bytes())):
        if problem["set"] != srsd_set:
            continue
        rng, columns = np.random.default_rng([seed, number]), []
        for spec in problem["variables"]:
            low, high, shares = spec["low"], spec["high"], rng.random(rows)
            values = low * (high / low) ** shares if spec["dist"] == "log" else low + shares * (high - low)
            columns.append(
                (np.floor(values) if spec["dist"] == "integer" else values) * (-1) ** (spec["sign"] == "negative")
            )
        inputs = np.column_stack(columns)
        y = evaluate(_parsed(problem.get("data_formula", problem["formula"]), 1, len(columns)), inputs)
        table = np.column_stack([y, inputs])[(np.abs(y) > 1.2e-38) & (np.abs(y) < 3.4e38)]
        yield SRSDProblem(
            problem["name"], problem["formula"], 1, table, [spec["angle"] for spec in problem["variables"]]
        )


class SRSDDataFuncs:
    """SRSD problems under the published protocol. `skipped` gives the reason for each one that is left out.

    `data_path_lst` holds published folders; with `drawn`, it holds names of sets to draw instead.
    """

    def __init__(
        self,
        data_path_lst: Sequence[str | Path],
        sampling_times: int,
        response_variable: Sequence[str],
        vocab_library: Sequence[str],
        seq_length_max: int,
        shuffle: bool = True,
        seed: int = 0,
        drawn: bool = False,
    ) -> None:
        self.sampling_times, self.columns, self.seq_length_max = sampling_times, len(response_variable), seq_length_max
        self.shuffle, self._rng = shuffle, np.random.default_rng(seed)
        self.skipped: dict[str, str] = {}
        self.problems: list[SRSDProblem] = []
        targets = []
        for source in data_path_lst:
            for problem in drawn_problems(str(source), seed) if drawn else published_problems(Path(source)):
                table = problem.table[(problem.table[:, 1:] > 0).all(axis=1) & np.isfinite(problem.table).all(axis=1)]
                problem = problem._replace(table=table[table[:, 0] != 0])
                try:
                    targets.append(_as_target(self._truth(problem), list(vocab_library), seq_length_max))
                    self.problems.append(problem)
                except ValueError as reason:
                    self.skipped[problem.name] = str(reason)
        self.keys_test = [problem.name for problem in self.problems]
        self.targets_test = np.array(targets, np.int64).reshape(-1, 1 + seq_length_max)
        self.init_data("test")

    def _truth(self, problem: SRSDProblem) -> Words:
        width = problem.table.shape[1] - 1
        if not (problem.formula and width):
            raise ValueError("it has no table in test/" if problem.formula else "it has no formula in supp_info.json")
        if width >= self.columns:
            raise ValueError(f"it has {width} inputs, and the model takes {self.columns - 1}")
        if len(problem.table) < self.sampling_times:
            raise ValueError(f"only {len(problem.table)} rows have all inputs positive")
        law = to_sympy(_parsed(problem.formula, problem.first_index, width), skeleton.INPUTS)
        return skeleton.canonical(("mul", "C", *skeleton.as_words(law)))

    def draw(self, problem: SRSDProblem) -> FloatArray:
        """Rows of y, x1..xk, each column but the angles divided by its geometric mean."""
        table = (self._rng.permutation(problem.table) if self.shuffle else problem.table)[: self.sampling_times]
        return table / np.where([False, *problem.angles], 1.0, np.exp(np.log(np.abs(table)).mean(axis=0)))

    def init_data(self, mode: str = "test") -> None:
        """Draws new rows into `values_test`, the only part that is scored."""
        self.values_test = np.zeros((len(self.problems), self.sampling_times, self.columns, 1), np.float32)
        for values, table in zip(self.values_test, map(self.draw, self.problems), strict=True):
            values[:, : table.shape[1], 0] = table.clip(-1e30, 1e30)
