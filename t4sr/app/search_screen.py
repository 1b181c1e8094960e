"""A fit that is running: its best formula so far, and that formula's curve."""

import time
from typing import Any

from shiny import reactive, render, req, ui

from t4sr.app.forms import needed, settled
from t4sr.app.workspace import Workspace

_BETWEEN_PLOTS = 0.5  # seconds


def layout() -> ui.Tag:
    return ui.output_ui("running")


def server(workspace: Workspace) -> None:
    is_running, formula = settled(lambda: bool(workspace.job())), settled(lambda: workspace.best().formula)

    @settled
    def beat() -> float:
        """The search's reports drive it: Shiny's timer prints a traceback if its tab closes at the wrong moment."""
        workspace.best()
        return time.monotonic() // _BETWEEN_PLOTS

    @settled
    def drawn() -> str:
        """Drawing takes longer than the search takes to change its mind."""
        beat()
        with reactive.isolate():
            return workspace.best().formula

    @render.ui
    def running() -> Any:
        parts = ui.output_ui("progress"), ui.output_ui("best"), ui.output_plot("search_plot", height="380px")
        return ui.div(*parts, class_="running") if is_running() else None

    @render.ui
    def progress() -> Any:
        job, share = needed(workspace.job()), workspace.best().share
        doing = "Fitting" if job.analysis.formula else "Finishing" if job.is_stopping or share >= 1 else "Searching"
        doing = doing if workspace.compiling() is None else "Waiting for the preparation, which takes 15 to 20 seconds"
        return ui.tags.label(doing, ui.tags.progress(value=f"{share:.2f}" if share else None))

    @render.ui
    def best() -> Any:
        return ui.p(ui.span("Best so far", class_="hint"), ui.code(formula()), class_="best") if formula() else None

    @render.plot(alt="The best curve so far, on the data")
    def search_plot() -> Any:
        from t4sr.app import preview

        drawn()
        with reactive.isolate():
            job, rows, sketches = needed(workspace.job()), needed(workspace.rows().value), workspace.best().sketches
            req(preview.suits(job.analysis, rows, sketches))
            return preview.search_plot(job.analysis, rows, sketches)
