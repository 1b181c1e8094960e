"""Data sets on disk: `values/` holds tables and `ground_truth/` their formulas, paired by number."""

import hashlib
import json
import re
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from t4sr.expression.skeleton import Words
from t4sr.runtime.outputs import write_output
from t4sr.runtime.processes import process_pool
from t4sr.synthesis.recipe import Recipe, draw_tables, trial

FORMAT = 1
_MANIFEST, _TABLES, _LABELS = "dataset.json", "values", "ground_truth"


def draw_formulas(recipe: Recipe, workers: int) -> list[Words]:
    """The distinct formulas of all trials, in order of their first appearance."""
    with process_pool(workers, PYTHONHASHSEED="0") as pool:  # SymPy's results can depend on the order of a set
        trials = pool.map(partial(trial, recipe), range(recipe.num_init_trials), chunksize=100)
        found = dict.fromkeys(tqdm(trials, "formulas", recipe.num_init_trials, unit=" trials"))
    return [words for words in found if words]


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for part in (_TABLES, _LABELS) for path in (folder / part).glob("*")):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def _is_ours(folder: Path) -> bool:
    """Whether the data set is as we wrote it. Of one without a digest, only the names can be checked."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        paths = [path for part in (_TABLES, _LABELS) for path in (folder / part).glob("*")]
        return (
            {"format", "num_init_trials"} <= set(manifest)
            and all(re.fullmatch(r"data_\d+\.npy|equation_\d+\.txt", path.name) for path in paths)
            and ("digest" not in manifest or not paths or manifest["digest"] == _digest(folder))
        )
    except (OSError, ValueError, TypeError):
        return False


def _require_room(folder: Path) -> None:
    if any((folder / name).exists() for name in (_MANIFEST, _TABLES, _LABELS)) and not _is_ours(folder):
        raise FileExistsError(f"{folder} holds files from elsewhere; choose another DATA_GENERATE.data_path")


def write_dataset(folder: Path, recipe: Recipe, workers: int) -> tuple[int, int]:
    """Returns the numbers of formulas and tables. An earlier data set of ours is replaced once the new one is whole."""
    _require_room(folder)
    folder.mkdir(parents=True, exist_ok=True)
    formulas, tables, used = draw_formulas(recipe, workers), 0, 0
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        draft = Path(name)
        (draft / _TABLES).mkdir()
        (draft / _LABELS).mkdir()
        for number, words in enumerate(tqdm(formulas, "tables", unit=" formulas")):
            drawn = draw_tables(recipe, number, words)
            used += bool(drawn)
            for label, table in drawn:
                digits = str(tables).zfill(recipe.num_zfill)
                np.save(draft / _TABLES / f"data_{digits}.npy", table)
                (draft / _LABELS / f"equation_{digits}.txt").write_text("\n".join(label) + "\n", newline="\n")
                tables += 1
        if not tables:
            raise ValueError("no trial gave a usable formula; raise DATA_GENERATE.num_init_trials, or widen its limits")
        manifest = {"format": FORMAT, **asdict(recipe), "digest": _digest(draft)}
        (draft / _MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
        _require_room(folder)  # again, since hours may have passed
        # Readers refuse a folder without both parts, so a kill here cannot pair old labels with new tables.
        for part in (_TABLES, _LABELS, _MANIFEST):
            if (folder / part).exists():
                (folder / part).rename(draft / f"old-{part}")
        for part in (_MANIFEST, _TABLES, _LABELS):
            write_output(folder / part, draft / part)
    return used, tables


def stored_var_type(folder: Path) -> str | None:
    """None for a data set from elsewhere, which does not say."""
    if not (folder / _MANIFEST).exists():
        return None
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise ValueError("it is in a newer format than this release reads")
        return str(manifest["var_type"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"cannot read {folder / _MANIFEST}: {error}") from None


def _numbered(folder: Path) -> dict[int, Path]:
    files: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if (match := re.fullmatch(r"[^.]*?(\d+)\.\w+", path.name)) and files.setdefault(int(match[1]), path) != path:
            raise ValueError(f"{files[int(match[1])]} and {path} have the same number")
    return files


def paired_files(folder: Path) -> list[tuple[Path, Path]]:
    """Each table with its label: in our folders, PaddleScience's and the paper's authors'."""
    if not ((folder / _TABLES).is_dir() and (folder / _LABELS).is_dir()):
        raise FileNotFoundError(
            f"no data set in {folder}; make one with `python generate_datasets.py` (installed: transformer4sr-generate)"
        )
    tables, labels = _numbered(folder / _TABLES), _numbered(folder / _LABELS)
    if lonely := sorted(tables.keys() ^ labels.keys()):
        lacks = "label" if lonely[0] in tables else "table"
        raise ValueError(f"{(tables | labels)[lonely[0]]} has no {lacks} with its number ({len(lonely)} such files)")
    return [(tables[number], labels[number]) for number in sorted(tables)]


def read_label(path: Path) -> Words:
    """Its words, with C for each constant. A label is text, whatever its suffix."""
    return tuple(word.partition("=")[0] for word in path.read_text("utf-8", "replace").split())
