"""Where data come in: files, pasted cells, an example or an earlier project."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from shiny import Inputs, render, ui

from t4sr.app.forms import Form, folded, hint
from t4sr.app.workspace import Workspace

#: By file: a title, what it shows, and how it is read.
_EXAMPLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "doses.csv": ("Dose and response", "Do the drugs differ? Simulated, with replicates.", {}),
    "enzymes.csv": ("Enzyme kinetics", "One law for several enzymes. Simulated.", {}),
    "pendulum.csv": ("Pendulum", "Which inputs matter, and how? Simulated.", {}),
    "pelts.csv": ("Hares and lynxes", "Differential equations from a real record.", {"time": "Year"}),
}


def layout() -> ui.Tag:
    drop = ui.tags.label(
        ui.tags.input(id="files", type="file", multiple=True, class_="visually-hidden", data_shiny_no_bind_input=True),
        ui.strong("Drop a table here, or choose files"),
        hint("CSV, text, Excel or a t4sr project. Several files become groups. Nothing leaves this computer."),
        class_="drop",
    )
    pasted = folded(
        "Or paste cells from a spreadsheet",
        ui.tags.textarea(id="pasted", class_="form-control", rows=6, aria_label="Cells", data_shiny_no_bind_input=True),
        ui.tags.button("Use these cells", id="use-pasted", type="button", class_="btn btn-primary"),
    )
    return ui.tags.main(
        ui.h1("Find the law behind your measurements"), drop, pasted, ui.output_ui("starts"), class_="start"
    )


def server(workspace: Workspace, examples: Path, inputs: Inputs, form: Callable[[str], Form]) -> None:
    cards = form("start")

    def card(title: str, text: str, action: Callable[[], object]) -> ui.Tag:
        return cards.button(ui.TagList(ui.strong(title), ui.span(text, class_="hint")), action, "card")

    def open_example(name: str) -> None:
        workspace.open([(name, (examples / name).read_bytes())], **_EXAMPLES[name][2])

    @render.ui
    def starts() -> Any:
        inputs.screen()
        cards.clear()
        offered = [card(title, text, partial(open_example, name)) for name, (title, text, _) in _EXAMPLES.items()]
        recent = [
            card(
                path.stem,
                time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime)),
                partial(workspace.reopen, path),
            )
            for path in workspace.shelf.recent()
        ]
        parts = {"Try an example": offered, "Your projects": recent}
        return [(ui.h2(title), ui.div(own, class_="cards")) for title, own in parts.items() if own]
