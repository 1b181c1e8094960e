"""A project: the data as they came, the settings and the results. Its file is a zip archive, and names no path."""

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from t4sr.api.analysis import STEERING, Analysis
from t4sr.runtime.typed_json import fields_from_json

FORMAT, SUFFIX = 1, ".t4sr"
MAX_BYTES, MAX_FILES = 2**28, 1000  # of an upload, which is the reader's limit on a file
EFFORTS = {"Quick": 2, "Usual": 5, "Long": 30}  # in units of work, with which one seed gives one result
EARLIER = "earlier.json"  # what the result is called that a search went on from
_MOST_UNPACKED = 2**30
_TEXT, _TEXTS = str | None, list[str] | None

#: The keys that a project may state. None of them is a path.
_KEYS: dict[str, Any] = dict.fromkeys(("target", "uncertainty", "trials", "group", "time", "noise"), _TEXT)
_KEYS |= dict.fromkeys(("decimal", "encoding", "formula", "experiment", "template"), _TEXT)
_KEYS |= dict.fromkeys(("inputs", "states", "ignore", "varying", "guesses", "constraints", "functions"), _TEXTS)
_KEYS |= dict.fromkeys(("dayfirst", "across", "replicates", "autonomous"), bool | None)
_KEYS |= {"sheet": str | int | None, "leave_out": list[int] | None, "corrections": list[list[int | str]] | None}
_KEYS |= {"units": dict[str, str | None], "order": int, "seed": int, "work_limit": float | int | None}
_QUESTION = {"is_given": bool, "model": str, "formula": str, "system": str, "chooses_varying": bool, "effort": str}
_QUESTION_KINDS: dict[str, Any] = _QUESTION | {
    "modes": dict[str, str],
    "limits": dict[str, dict[str, float | int | None]],
}
_ENTRY: dict[str, Any] = {"title": str, "went_on": bool, "pick": int, "asked": dict[str, str]}


@dataclass(frozen=True)
class Question:
    is_given: bool = False  # a model is fitted, and none is searched for
    model: str = ""  # its title, or OWN; empty until one is chosen
    formula: str = ""
    system: str = ""
    chooses_varying: bool = False  # or the data decide which constants the groups share
    modes: Mapping[str, str] = field(default_factory=dict)  # by constant: "shared", "separate" or "held"
    limits: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)  # its "low", "high" and "value"
    effort: str = "Usual"

    def clauses(self, bounds: Mapping[str, tuple[float, float]]) -> list[str]:
        """What it says of these constants beyond their own bounds."""
        found = []
        for name, usual in bounds.items():
            own = self.limits.get(name, {})
            if self.modes.get(name) == "held":
                if own.get("value") is None:
                    raise ValueError(f"{name} is to be held, and has no value yet")
                found.append(f"{name} = {own['value']!r}")
            elif own.keys() & {"low", "high"}:
                ends = (">", own.get("low", usual[0])), ("<", own.get("high", usual[1]))
                found += [f"{name} {sign} {end!r}" for sign, end in ends if end is not None and math.isfinite(end)]
        return found

    def applied(
        self, analysis: Analysis, text: str, bounds: Mapping[str, tuple[float, float]], has_groups: bool
    ) -> Analysis:
        """`text` is the model, and `bounds` are its constants'."""
        if not self.is_given:
            return replace(analysis, work_limit=EFFORTS[self.effort])
        separate = [name for name in bounds if self.modes.get(name, "separate") == "separate"]
        keys: dict[str, Any] = dict.fromkeys(STEERING) | {"formula": "; ".join([text, *self.clauses(bounds)])}
        return replace(analysis, **keys, varying=separate if self.chooses_varying and has_groups else None)


@dataclass(frozen=True)
class Entry:
    """A finished fit."""

    analysis: Analysis
    result: bytes  # as `result.json`
    title: str
    went_on: bool = False  # from an earlier result
    pick: int = 0  # the formula that is shown: the chosen one, or one of the others
    asked: Mapping[str, str] = field(default_factory=dict)  # of the result, as typed


@dataclass(frozen=True)
class Project:
    name: str
    files: Mapping[str, bytes]
    analysis: Analysis = field(default_factory=Analysis)
    question: Question = field(default_factory=Question)
    entries: Sequence[Entry] = ()
    shown: int = -1  # the place of an entry


def plain_name(name: str) -> str:
    """A file's name that cannot lead out of a folder, on any system."""
    name = (
        re.sub(r'[\x00-\x1f<>:"|?*\[\]\ud800-\udfff]', "_", re.split(r"[/\\]", name)[-1]).strip(". ").removeprefix("~")
    )
    name = name.encode()[-200:].decode(errors="ignore") or "table"
    return f"_{name}" if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name) else name


def by_plain_name(files: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    names = [plain_name(name) for name, _ in files]
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError("two of the files have the same name; rename one")
    if not 0 < len(names) <= MAX_FILES:
        raise ValueError(f"a project holds from 1 to {MAX_FILES} files")
    return dict(sorted(zip(names, (content for _, content in files), strict=True)))


def as_bytes(project: Project) -> bytes:
    head = {"format": FORMAT, "name": project.name, "files": list(project.files), "shown": project.shown}
    head |= {"settings": project.analysis.stated, "question": asdict(project.question)}
    head["results"] = [
        {key: getattr(own, key) for key in _ENTRY} | {"settings": own.analysis.stated} for own in project.entries
    ]
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("project.json", json.dumps(head, indent=1))
        for name, content in project.files.items():
            archive.writestr(f"data/{name}", content)
        for number, entry in enumerate(project.entries, 1):
            archive.writestr(f"results/{number}.json", entry.result)
    return stream.getvalue()


def _analysis(saved: Any) -> Analysis:
    if unknown := [key for key in saved if key not in _KEYS]:
        raise ValueError(f"a project may not set {unknown[0]}")
    return Analysis(**fields_from_json(saved, {key: _KEYS[key] for key in saved}))


def _unpacked(archive: zipfile.ZipFile) -> Project:
    if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
        raise ValueError(f"unpacked, it is larger than the limit of {_MOST_UNPACKED >> 20} MiB")
    saved = json.loads(archive.read("project.json"))
    version, name, names, shown = fields_from_json(
        saved, {"format": int, "name": str, "files": list[str], "shown": int}
    ).values()
    if version > FORMAT:
        raise ValueError("it is from a newer release of t4sr; upgrade to open it")
    files = by_plain_name([(own, archive.read(f"data/{own}")) for own in dict.fromkeys(names)])
    entries = [
        Entry(_analysis(own["settings"]), archive.read(f"results/{number}.json"), **fields_from_json(own, _ENTRY))
        for number, own in enumerate(saved["results"], 1)
    ]
    question = Question(**fields_from_json(saved["question"], _QUESTION_KINDS))
    if question.effort not in EFFORTS or not -1 <= shown < len(entries):
        raise ValueError("its settings are damaged")
    return Project(plain_name(name), files, _analysis(saved["settings"]), question, entries, shown)


def from_bytes(content: bytes) -> Project:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _unpacked(archive)
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, RuntimeError, EOFError, ValueError) as error:
        raise ValueError(f"cannot open the project: {error}") from None
