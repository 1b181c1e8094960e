"""The file beside an export that says what it holds, which weights made it, and what its bytes should be."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from t4sr.network.checkpoint import Description

FORMAT = 1


class Files(NamedTuple):
    """An export's files. The bundled model has a second graph, for one step of decoding."""

    manifest: Path
    graph: Path
    parameters: Path
    step_graph: Path
    step_parameters: Path

    @classmethod
    def at(cls, prefix: str | Path) -> "Files":
        suffixes = (".manifest.json", ".json", ".pdiparams", ".step.json", ".step.pdiparams")
        return cls(*(Path(f"{prefix}{suffix}") for suffix in suffixes))

    @classmethod
    def named(cls, pdmodel_path: str, pdiparams_path: str) -> "Files":
        """Paddle 3 writes `.json` where its users still say `.pdmodel`."""
        return cls.at(pdmodel_path.removesuffix(".json").removesuffix(".pdmodel"))._replace(
            parameters=Path(pdiparams_path)
        )


class Manifest(NamedTuple):
    description: Description
    weights_title: str
    weights_digest: str


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_manifest(files: Files, manifest: Manifest) -> None:
    digests = {role: _digest(path) for role, path in files._asdict().items() if path.exists()}
    fields = manifest._asdict() | {"description": json.loads(manifest.description.to_json())}
    files.manifest.write_text(json.dumps({"format": FORMAT, **fields, "digests": digests}, indent=1) + "\n")


def written_files(files: Files) -> set[Path]:
    """Those that are as an export of ours left them."""
    try:
        digests = json.loads(files.manifest.read_bytes())["digests"]
        paths = {getattr(files, role): digest for role, digest in digests.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return set()
    return {files.manifest, *(path for path, digest in paths.items() if path.is_file() and _digest(path) == digest)}


def read_manifest(files: Files) -> Manifest:
    """Checks every file first: Paddle can crash on a damaged graph."""
    try:
        saved = json.loads(files.manifest.read_bytes())
        if saved["format"] > FORMAT:
            raise ValueError("it is in a newer format than this release reads")
        for role, digest in saved["digests"].items():
            if _digest(getattr(files, role)) != digest:
                raise ValueError(f"{getattr(files, role)} is not the file that was written")
        description = Description.from_json(json.dumps(saved["description"]))
        return Manifest(description, saved["weights_title"], saved["weights_digest"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"the export at {files.graph} is damaged ({error}); remove its files, and run mode=export again"
        ) from None
