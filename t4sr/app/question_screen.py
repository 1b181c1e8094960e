"""What the user asks of the data, and the button that starts the fit."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from shiny import reactive, render, req, ui

from t4sr.api.analysis import Analysis
from t4sr.app import roles
from t4sr.app.forms import Form, folded, hint, needed, problem, settled, unseen
from t4sr.app.project import EFFORTS
from t4sr.app.reading import Attempt
from t4sr.app.workspace import Workspace
from t4sr.runtime.wording import listed

OWN = "My own formula"
#: By whether the data are a time series, and whether the model is given.
_TASKS = {
    (False, False): "Find a formula",
    (False, True): "Fit a model",
    (True, False): "Find differential equations",
    (True, True): "Fit differential equations",
}
_NOISES = {
    "additive": "The same on all rows",
    "relative": "In proportion to y",
    "laplace": "With long tails: fit the median",
    "poisson": "Counts",
    "binomial": "Proportions",
    "by_group": "Different in each group",
    "drifting": "Drifting from row to row",
    "replicates": "Shared by replicates",
}
_library = partial(import_module, "t4sr.api.outline")  # it loads after the first page


def layout() -> ui.Tag:
    parts = map(ui.output_ui, ["task", "field", "model", "constants", "known"])
    return ui.tags.aside(ui.div(*parts, class_="question"), ui.output_ui("go", class_="go"), aria_label="Question")


class _Asking:
    """The question as it stands, with what the library says of it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.question = workspace, lambda: workspace.project().question
        self.task = settled(lambda: (bool(workspace.analysis().time), self.question().is_given))
        self.names = settled(self._names)
        self.has_groups = settled(lambda: bool((rows := workspace.rows().value) and rows.data.has_groups))
        self.models = settled(lambda: self.about("models_for") or {} if self.task() == (False, True) else {})
        self.text = settled(self._text)
        self.functions = settled(lambda: workspace.analysis().functions)
        self.outline = reactive.calc(self._outline)

    def _outline(self) -> Attempt[Any] | None:
        self.functions()
        return Attempt(partial(self.about, "outline", self.text())) if self.text() else None

    def about(self, function: str, *first: Any) -> Any:
        if not (rows := self.workspace.rows().value):
            return None
        with reactive.isolate():
            return getattr(_library(), function)(*first, self.workspace.analysis(), rows.table, rows.data)

    def _names(self) -> tuple[str, str]:
        """An input and the target, or the time and a state, as a formula spells them."""
        table: Any = self.workspace.table().value
        if not table:
            return "x", "y"
        from t4sr.expression.parse import quoted
        from t4sr.tables.names import bare

        x, y = (table.t.name, table.states.columns[0]) if hasattr(table, "t") else (table.X.columns[0], table.y.name)
        return quoted(bare(x)), quoted(bare(y))

    def model(self) -> str:
        titles = [title for own in self.models().values() for title in own]
        return self.question().model if self.question().model in (*titles, OWN) else next(iter(titles), OWN)

    def _text(self) -> str:
        (is_series, is_given), question = self.task(), self.question()
        if is_series:
            return (
                ", ".join(own.strip(" ,") for own in question.system.splitlines() if own.strip()).replace(";,", ";")
                * is_given
            )
        return (question.formula if self.model() == OWN else self.model()) * is_given

    def analysis(self) -> Analysis:
        """As it would be run. It raises if it cannot be."""
        outline, question = self.outline(), self.question()
        if error := self.workspace.rows().error or (outline and outline.error):
            raise error
        if question.is_given and not self.text():
            raise ValueError("write the model to fit first")
        bounds = outline.value.bounds if outline and outline.value else {}
        return question.applied(self.workspace.analysis(), self.text(), bounds, self.has_groups())


def _task(workspace: Workspace, asking: _Asking, form: Callable[[str], Form]) -> None:
    tasks, kinds = form("task"), form("field")
    likely = settled(lambda: (workspace.opened(), asking.about("likely_experiments") or []))

    def set_task(task: tuple[bool, bool]) -> None:
        if task[0] != bool(workspace.analysis().time):
            table, cells = workspace.table().value, workspace.cells().value
            names = (
                [name for name, role in table.roles.items() if role == "inputs"]
                if table
                else [*(() if cells is None else cells), "time"]
            )
            workspace.update(analysis=roles.as_series(workspace.analysis(), names[0] if task[0] else None))
        workspace.ask(is_given=task[1])

    @render.ui
    def task() -> Any:
        tasks.clear()
        workspace.opened()
        with reactive.isolate():
            return tasks.radios(ui.h2("Question"), _TASKS, asking.task(), set_task)

    @render.ui
    def field() -> Any:
        kinds.clear()
        req(not asking.task()[1])
        assumed = f"{listed(likely()[1]).replace(' and ', ' or ')}, by the columns" if likely()[1] else "not known"
        choices = {None: assumed.capitalize()} | {name: name.capitalize() for name in _library().experiments()}
        with reactive.isolate():
            stated = workspace.analysis().experiment
        return kinds.select("Kind of experiment", choices, stated, lambda name: workspace.state(experiment=name))


def _model(workspace: Workspace, asking: _Asking, form: Callable[[str], Form]) -> None:
    fields, is_own = form("model"), settled(lambda: asking.model() == OWN)

    @render.ui
    def model() -> Any:
        fields.clear()
        (is_series, is_given), (x, y), models, _ = (
            asking.task(),
            asking.names(),
            asking.models(),
            (is_own(), workspace.opened()),
        )
        req(is_given)
        with reactive.isolate():
            question = asking.question()
            if is_series:
                text = fields.text(
                    "Equations", question.system, lambda own: workspace.ask(system=own), f"{y}' = -k*{y}", 4
                )
                return text, hint("One to a line. A state with no column is taken as unmeasured.")
            choices = {
                title.capitalize(): {own: own for own in titles} for title, titles in ({"own": [OWN]} | models).items()
            }
            picker = fields.select("Model", choices, asking.model(), lambda own: workspace.ask(model=own))
            typed = fields.text(
                f"{y} =", question.formula, lambda own: workspace.ask(formula=own), f"a*exp(-k*{x}) + c", 2
            )
            return picker, typed if is_own() else None


def _constants(workspace: Workspace, asking: _Asking, form: Callable[[str], Form]) -> None:
    fields = form("constant")
    modes = settled(
        lambda: (
            asking.question().chooses_varying,
            {name for name, own in asking.question().modes.items() if own == "held"},
        )
    )

    def set_mode(name: str, mode: str) -> None:
        workspace.ask(modes={**asking.question().modes, name: mode})

    def set_limit(name: str, key: str, value: float | None) -> None:
        limits = asking.question().limits
        workspace.ask(limits={**limits, name: {**limits.get(name, {}), key: value}})

    def line(name: str, bounds: tuple[float, float], choices: dict[str, str]) -> ui.Tag:
        mode, limits = asking.question().modes.get(name, "separate"), asking.question().limits.get(name, {})
        cells = [ui.tags.td(fields.select(unseen(f"How {name} is fitted"), choices, mode, partial(set_mode, name)))]
        usual = {"value": math.inf} if mode == "held" else dict(zip(("low", "high"), bounds, strict=True))
        for key, own in usual.items():
            title = unseen({"value": "Value", "low": "Least", "high": "Most"}[key] + f" of {name}")
            field = fields.number(
                title, limits.get(key, own if math.isfinite(own) else None), partial(set_limit, name, key)
            )
            cells.append(ui.tags.td(field, colspan=2 // len(usual)))
        return ui.tags.tr(ui.tags.th(name, scope="row"), cells)

    @render.ui
    def constants() -> Any:
        fields.clear()
        if (outline := needed(asking.outline())).error:
            return problem(workspace.worded(outline.error))
        bounds, written = needed(outline.value)
        chooses = modes()[0] and asking.has_groups()
        choices = ({"separate": "Separate", "shared": "Shared"} if chooses else {"separate": "Fitted"}) | {
            "held": "Held"
        }
        ways = {False: "The data decide what they share", True: "I say what they share"}
        sharing = asking.has_groups() and fields.radios(
            "Groups", ways, chooses, lambda own: workspace.ask(chooses_varying=own)
        )
        with reactive.isolate():
            lines = [line(name, own, choices) for name, own in bounds.items()]
        head = ui.tags.thead(ui.tags.tr(*map(ui.tags.th, ["", "", "Least", "Most"])))
        table = ui.tags.table(head, ui.tags.tbody(lines), class_="constants") if lines else None
        return ui.div(ui.HTML(written.mathml()), class_="formula") if written else None, sharing or None, table


def _known(workspace: Workspace, asking: _Asking, form: Callable[[str], Form]) -> None:
    fields = form("known")

    def lines(title: str, key: str, example: str) -> ui.Tag:
        def state(text: str) -> None:
            workspace.state(**{key: [own.strip() for own in text.splitlines() if own.strip()] or None})

        return fields.text(title, "\n".join(getattr(workspace.analysis(), key) or ()), state, example, 2)

    def of_a_search(is_series: bool, x: str, y: str) -> list[ui.Tag]:
        form, guess = (f"{y}' = -k*{y} + f({y})", f"{y}' = -k*{y}") if is_series else (f"a + {x}*f({x})", f"a*{x}**b")
        return [
            lines("Shape, one statement to a line", "constraints", f"{y} > 0\n{y} rises with {x}"),
            fields.text(
                "Partial form, with an unknown f",
                workspace.analysis().template or "",
                lambda own: workspace.state(template=own or None),
                form,
            ),
            lines("Guesses, one to a line", "guesses", guess),
            fields.select(
                "Length of the search",
                {own: own for own in EFFORTS},
                asking.question().effort,
                lambda own: workspace.ask(effort=own),
            ),
        ]

    @render.ui
    def known() -> Any:
        fields.clear()
        (is_series, is_given), names, _ = asking.task(), asking.names(), workspace.opened()
        with reactive.isolate():
            analysis = workspace.analysis()
            parts = [] if is_given else of_a_search(is_series, *names)
            parts.append(lines("Your own functions, one to a line", "functions", "sat(u) = u/(1 + u)"))
            noises = {None: "As the residuals show"} | {
                name: _NOISES.get(name, name) for name in _library().noises(analysis)
            }
        parts.append(fields.select("Scatter", noises, analysis.noise, lambda name: workspace.state(noise=name)))
        if is_series:
            parts.append(
                fields.checkbox(
                    "Accelerations, not slopes", analysis.order == 2, lambda own: workspace.state(order=1 + own)
                )
            )
        if is_series and not is_given:
            parts.append(
                fields.checkbox(
                    "Time itself may act", not analysis.autonomous, lambda own: workspace.state(autonomous=not own)
                )
            )
        is_open = bool(
            analysis.stated.keys() & {"constraints", "template", "functions", "guesses", "noise", "order", "autonomous"}
        )
        return folded("What you already know", parts, is_open=is_open)


def server(workspace: Workspace, form: Callable[[str], Form]) -> Callable[[], Analysis]:
    """Returns what gives the analysis that the button would start."""
    asking, buttons = _Asking(workspace), form("go")
    for part in (_task, _model, _constants, _known):
        part(workspace, asking, form)
    state = settled(lambda: (job := workspace.job()) and (job.is_stopping, bool(job.analysis.formula)))

    @render.ui
    def go() -> Any:
        buttons.clear()
        if running := state():
            text = "Give up" if running[0] else "Stop" if running[1] else "Stop, and keep the best so far"
            return buttons.button(text, workspace.stop, "outline-primary")
        return buttons.button(
            "Fit" if asking.task()[1] else "Search", lambda: workspace.start(asking.analysis()), "primary"
        )

    return asking.analysis
