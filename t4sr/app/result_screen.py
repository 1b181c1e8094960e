"""A finished fit: the law, its figure, its constants, the doubts and the rivals."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from shiny import reactive, render, req, ui

from t4sr.api.analysis import Analysis
from t4sr.app import exports
from t4sr.app.follow_ups import FollowUps
from t4sr.app.forms import Form, folded, hint, needed, problem, settled, unseen
from t4sr.app.reading import Attempt, on_screen
from t4sr.app.workspace import Workspace

_AXES = {None: "Axis as suits the values", False: "Linear axis", True: "Logarithmic axis"}
_LONGEST_TITLE = 60


def layout() -> ui.Tag:
    return ui.output_ui("outcome")


def _laws(result: Any) -> list[Any]:
    """The chosen one, then the others by their support, each spelling once."""
    weighed = sorted([*result.rivals, *result.usual_models, *result.guesses], key=lambda law: -law.support)
    by_text = {repr(law): law for law in reversed([result.law, *weighed, *result.front])}
    return [law for law in dict.fromkeys([result.law, *weighed, *result.front]) if by_text[repr(law)] is law]


def _rival(law: Any, result: Any, place: int) -> ui.Tag:
    from t4sr.results.html import equations

    support = "likeliest" if not place else "not weighed" if law.support is None else f"support {law.support:.2g}"
    varying = law.groups and f"groups differ in {', '.join(law.group_constants) or 'nothing'}"
    about = " · ".join(filter(None, [law.name, varying, support, f"RMSE {law.rmse:.3g}"]))
    return ui.span(ui.HTML("<br>".join(equations(law, result.target))), ui.span(about, class_="hint"))


def _history(workspace: Workspace, form: Callable[[str], Form], intended: Callable[[], Analysis]) -> None:
    fields = form("history")
    titles = settled(lambda: ([own.title for own in workspace.project().entries], workspace.project().shown))

    def is_outdated() -> bool:
        now, entry = Attempt(intended).value, workspace.entry()
        return bool(
            entry
            and not (
                now and entry.analysis == replace(now, seed=entry.analysis.seed, work_limit=entry.analysis.work_limit)
            )
        )

    outdated = settled(is_outdated)

    @render.ui
    def history() -> Any:
        fields.clear()
        choices = {place: f"{place + 1}. {title[:_LONGEST_TITLE]}" for place, title in enumerate(titles()[0])}
        with reactive.isolate():
            was_searched = not needed(workspace.entry()).analysis.formula
        return [
            fields.select(unseen("Result"), choices, titles()[1], lambda own: workspace.update(shown=own))
            if len(choices) > 1
            else None,
            fields.button("Search on from here", workspace.search_on) if was_searched else None,
        ]

    @render.ui
    def changed() -> Any:
        return (
            ui.p("This result is of other data or settings than those now set.", class_="outdated")
            if outdated()
            else None
        )


def _answer(
    workspace: Workspace, found: Callable[[], Any], result: Callable[[], Any], log_x: Any, form: Callable[[str], Form]
) -> None:
    picker, axes = form("rival"), form("axis")

    @render.ui
    def law() -> Any:
        from t4sr.results.html import headline

        return ui.HTML(headline(result()))

    @render.ui
    def warned() -> Any:
        from t4sr.results.html import warnings

        return ui.HTML(warnings(result()))

    @render.ui
    def figure() -> Any:
        from t4sr.results.drawing import as_file
        from t4sr.results.methods import caption
        from t4sr.results.report import as_address

        picture = ui.img(src=as_address(as_file(partial(result().figure, log_x()), "svg")), alt="The data and the fit")
        return ui.tags.figure(picture, ui.tags.figcaption(caption(result(), log_x()), class_="hint"))

    @render.ui
    def axis() -> Any:
        axes.clear()
        req(not found().states)
        with reactive.isolate():
            return axes.select(unseen("Axis of x"), _AXES, log_x(), log_x.set)

    @render.ui
    def numbers() -> Any:
        from t4sr.results.html import constants
        from t4sr.results.summary import remarks

        said = ui.tags.ul(
            [ui.tags.li(workspace.worded(own)) for own in remarks(result()) + on_screen(result().notes)], class_="notes"
        )
        return ui.HTML(constants(result())), ui.h3("How sure it is"), said

    @render.ui
    def rivals() -> Any:
        picker.clear()
        laws = _laws(found())
        with reactive.isolate():
            pick = min(needed(workspace.entry()).pick, len(laws) - 1)
        choices = {place: _rival(own, found(), place) for place, own in enumerate(laws)}
        about = hint("Pick one to see it on the data. Its support is its probability, over that of the likeliest.")
        radios = picker.radios(unseen("Formula"), choices, pick, lambda own: workspace.update_entry(pick=own))
        return folded(f"{len(laws) - 1} other formulas", about, radios, is_open=True) if len(laws) > 1 else None


def server(workspace: Workspace, form: Callable[[str], Form], intended: Callable[[], Analysis]) -> None:
    saved: Callable[[], Any] = settled(
        lambda: (entry := workspace.entry()) and (workspace.opened(), workspace.project().shown, entry.result)
    )
    pick, is_running = (
        settled(lambda: (entry := workspace.entry()) and entry.pick),
        settled(lambda: bool(workspace.job())),
    )
    log_x = reactive.value[bool | None](None)

    @reactive.calc
    def opened() -> Attempt[Any]:
        from t4sr.results.saved import result_in

        return Attempt(partial(result_in, req(saved())[2], "in this project"))

    def found() -> Any:
        return needed(opened().value)

    @reactive.calc
    def result() -> Any:
        laws = _laws(found())
        return found().pick(laws[min(pick() or 0, len(laws) - 1)])

    forms: list[Form] = []

    def own_form(name: str) -> Form:
        forms.append(form(name))
        return forms[-1]

    @reactive.effect
    def retire() -> None:
        for own in forms if state() != "ready" else ():
            own.retire()

    follow_ups = FollowUps(workspace, result, own_form)
    exports.server(workspace, result, log_x, follow_ups)
    _history(workspace, own_form, intended)
    _answer(workspace, found, result, log_x, own_form)

    @render.ui
    def tools() -> Any:
        result(), state()
        with reactive.isolate():
            return follow_ups.layout()

    state = settled(
        lambda: (
            "running" if is_running() else saved() and (workspace.worded(opened().error) if opened().error else "ready")
        )
    )

    @render.ui
    def outcome() -> Any:
        if state() != "ready":
            return (
                None
                if state() == "running"
                else problem(state())
                if state()
                else hint("There is no result yet. Ask a question on the left.")
            )
        picture = ui.div(*map(ui.output_ui, ["figure", "warned", "axis"]), class_="picture")
        return ui.div(
            ui.output_ui("changed"),
            ui.div(ui.output_ui("law", aria_live="polite"), ui.output_ui("history", class_="history"), class_="answer"),
            ui.div(picture, ui.div(ui.output_ui("numbers"), ui.output_ui("rivals")), class_="beside"),
            ui.h2("Use it"),
            ui.output_ui("tools"),
            ui.h2("Take it with you"),
            exports.downloads(),
            ui.output_ui("texts"),
        )
