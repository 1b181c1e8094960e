"""The page's frame, and what ties its screens to the workspace."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shiny import Inputs, Outputs, Session, reactive, render, ui

from t4sr.app import data_screen, question_screen, result_screen, search_screen, start_screen
from t4sr.app.forms import Form, problem, settled
from t4sr.app.project import MAX_BYTES, SUFFIX, as_bytes
from t4sr.app.workspace import Workspace


def page(workspace: Workspace) -> ui.Tag:
    with reactive.isolate():
        is_open, has_result = bool(workspace.opened()), bool(workspace.job() or workspace.entry())
    head = ui.head_content(
        ui.tags.link(rel="icon", href="static/icon.svg"),
        ui.tags.link(rel="stylesheet", href="static/app.css"),
        ui.tags.script(src="static/app.js", defer=True, data_most_bytes=MAX_BYTES),
    )
    header = ui.tags.header(
        ui.span("t4sr", class_="wordmark"),
        ui.output_ui("title", class_="title"),
        ui.output_ui("compiling"),
        ui.output_ui("menu"),
    )
    tabs = ui.navset_underline(
        ui.nav_panel("Data", data_screen.layout()),
        ui.nav_panel("Result", search_screen.layout(), result_screen.layout()),
        id="tab",
        selected="Result" if has_result else "Data",
    )
    screens = ui.navset_hidden(
        ui.nav_panel(None, start_screen.layout(), value="start"),
        ui.nav_panel(None, ui.div(question_screen.layout(), ui.tags.main(tabs), class_="work"), value="work"),
        id="screen",
        selected="work" if is_open else "start",
    )
    messages = ui.div(ui.output_ui("message"), ui.div(id="trouble", class_="problem", role="alert"), class_="messages")
    busy = ui.busy_indicators.use(spinners=False, pulse=True, fade=False)
    return ui.page_bootstrap(head, busy, header, messages, screens, title="t4sr", lang="en")


def _frame(workspace: Workspace, inputs: Inputs, form: Any) -> None:
    name, menu_form, message_form = settled(lambda: workspace.project().name), form("menu"), form("message")
    is_running = settled(lambda: bool(workspace.job()))

    @render.ui
    def title() -> Any:
        return [name(), ui.span("saved as you go", class_="hint")] if name() and inputs.screen() == "work" else None

    @render.ui
    def menu() -> Any:
        menu_form.clear()
        if not name():
            return None
        if inputs.screen() == "start":
            return menu_form.button(f"Back to {name()}", lambda: ui.update_navset("screen", "work"))
        other = menu_form.button("Other data", lambda: ui.update_navset("screen", "start"))
        return other, ui.download_button("project_file", "Download the project", class_="btn-outline-secondary")

    @render.download_button(filename=lambda: f"{name()}{SUFFIX}")
    def project_file() -> Iterator[bytes]:
        yield as_bytes(workspace.project())

    @render.ui
    def compiling() -> Any:
        if (share := workspace.compiling()) is None:
            return None
        return ui.tags.label("Preparing for this computer, once", ui.tags.progress(value=f"{share:.2f}"), role="status")

    @render.ui
    def message() -> Any:
        message_form.clear()
        if not (text := workspace.message()):
            return None
        return problem(ui.span(text), message_form.button("Close", lambda: workspace.message.set("")))

    @reactive.effect
    @reactive.event(workspace.opened, ignore_init=True)
    def show_the_data() -> None:
        ui.update_navset("screen", "work")
        ui.update_navset("tab", "Result" if workspace.entry() else "Data")

    @reactive.effect
    def show_the_search() -> None:
        if is_running():
            ui.update_navset("tab", "Result")


def server(workspace: Workspace, examples: Path, inputs: Inputs, outputs: Outputs, session: Session) -> None:
    def form(name: str) -> Form:
        return Form(name, inputs, workspace.attempt)

    _frame(workspace, inputs, form)
    start_screen.server(workspace, examples, inputs, form)
    data_screen.server(workspace, inputs, form)
    intended = question_screen.server(workspace, form)
    search_screen.server(workspace)
    result_screen.server(workspace, form, intended)
