"""What leaves the app: files to download and texts to copy."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from shiny import reactive, render, ui

from t4sr.app.command import command
from t4sr.app.follow_ups import FollowUps
from t4sr.app.forms import hint, needed
from t4sr.app.project import EARLIER
from t4sr.app.workspace import Workspace

_FILES = {
    "svg": "Figure, SVG",
    "pdf": "Figure, PDF",
    "png": "Figure, PNG",
    "xlsx": "Workbook",
    "html": "Report",
    "json": "Result",
}


def _command(workspace: Workspace, result: Any, follow_ups: FollowUps) -> tuple[str, str]:
    with reactive.isolate():
        entry, (first, *others) = needed(workspace.entry()), workspace.project().files
    analysis = replace(
        entry.analysis, data_path="." if others else first, resume_path=EARLIER if entry.went_on else None
    )
    hints = [f"Run it in a folder that holds {'only these files' if others else first}"]
    hints += [f"{EARLIER} is the result that the search went on from"] if entry.went_on else []
    hints += ["it runs the search to its end"] if result.stopped == "interrupted" else []
    hints += ["it gives the likeliest formula, and not the one that you picked"] if entry.pick else []
    return command(analysis, {} if entry.pick else follow_ups.keys()), "; ".join(hints)


def server(
    workspace: Workspace, result: Callable[[], Any], log_x: Callable[[], bool | None], follow_ups: FollowUps
) -> None:
    def content(suffix: str) -> bytes:
        from t4sr.results.drawing import as_file
        from t4sr.results.report import page
        from t4sr.results.workbook import as_workbook

        if suffix == "xlsx":
            return as_workbook(result(), follow_ups.tables())
        if suffix in ("html", "json"):
            return (page(result(), log_x()) if suffix == "html" else result().to_json()).encode(
                errors="backslashreplace"
            )
        return as_file(partial(result().figure, log_x()), suffix)

    def offer(suffix: str) -> None:
        def download() -> Iterator[bytes]:
            yield content(suffix)

        download.__name__ = f"as_{suffix}"  # Shiny takes that for the output's id
        render.download_button(filename=lambda: f"{workspace.project().name}{' fit' * (suffix == 'xlsx')}.{suffix}")(
            download
        )

    for suffix in _FILES:
        offer(suffix)

    @render.ui
    def texts() -> Any:
        from t4sr.results.report import written_forms

        forms = {"Methods": (result().methods, "")} | written_forms(result())
        lines = []
        for name, (text, about) in (forms | {"Command": _command(workspace, result(), follow_ups)}).items():
            button = ui.tags.button(f"Copy {name}", type="button", class_="btn btn-outline-secondary copy")
            lines.append(
                ui.div(
                    button,
                    ui.div(ui.pre(text), hint(about[:1].upper() + about[1:] + ".") if about else None),
                    class_="text",
                )
            )
        return lines


def downloads() -> ui.Tag:
    buttons = (
        ui.download_button(f"as_{suffix}", title, class_="btn-outline-secondary") for suffix, title in _FILES.items()
    )
    return ui.div(*buttons, class_="downloads")
