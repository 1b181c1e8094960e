"""What the user asks of a result: comparisons, unknowns, predictions and derived quantities."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from shiny import reactive, render, ui

from t4sr.app.forms import Form, hint, needed, problem, settled
from t4sr.app.reading import Attempt
from t4sr.app.workspace import Workspace

_TOOLS = {"compare": "Compare groups", "invert": "Read off unknowns", "predict": "Predict", "derive": "Derive"}
_MOST_VALUES = 500


def _numbers(text: str) -> list[float]:
    """A comma alone could part two numbers or be a decimal mark, so it must have a space after it."""
    words = re.split(r",\s+|[;\s]+", text.strip(" ,;\n")) if text.strip(" ,;\n") else []
    if len(words) > _MOST_VALUES:
        raise ValueError(f"the limit is {_MOST_VALUES} values at once; the command takes a file of them")
    for word in words:
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word):
            raise ValueError(f"{word!r} is not a number; write decimals with a point, and put spaces between values")
    return list(map(float, words))


def request_for(tool: str, asked: Mapping[str, str], inputs: list[str]) -> dict[str, Any]:
    """The fields of a `Request`; none if nothing is asked yet."""
    if tool in ("compare", "derive"):
        texts = [own.strip() for own in asked.get(tool, "").splitlines() if own.strip()]
        return {"compared" if tool == "compare" else "expressions": texts} if texts else {}
    by_input = {name: _numbers(asked.get(f"{tool} {name}", "")) for name in inputs}
    if tool == "predict":
        return {"new_rows": by_input} if all(by_input.values()) else {}
    if any(len(values) > 1 for values in by_input.values()):
        raise ValueError("give one value for each of the other inputs")
    at, levels = {name: values[0] for name, values in by_input.items() if values}, _numbers(asked.get(tool, ""))
    return (
        {"levels": levels, "at": at, "readings": int(max(_numbers(asked.get("readings", "1")), default=0)) or None}
        if levels
        else {}
    )


class FollowUps:
    def __init__(self, workspace: Workspace, result: Callable[[], Any], form: Callable[[str], Form]) -> None:
        self.workspace, self.result, self.fields = workspace, result, form("follow_up")
        self.requests = {tool: settled(partial(self._typed, tool)) for tool in _TOOLS}
        self.answers = {tool: self._answering(tool) for tool in _TOOLS}

    def _typed(self, tool: str) -> dict[str, str]:
        asked = entry.asked if (entry := self.workspace.entry()) else {}
        return {
            key: text for key, text in asked.items() if key.startswith(tool) or (tool, key) == ("invert", "readings")
        }

    def _answer(self, tool: str) -> Attempt[Any]:
        from t4sr.results.follow_up import Request, follow_up, used_inputs

        def work() -> Any:
            request = request_for(tool, self.requests[tool](), used_inputs(self.result()))
            return request, *follow_up(self.result(), Request(**request))

        return Attempt(work)

    def _answering(self, tool: str) -> Callable[[], Attempt[Any]]:
        def answer() -> Any:
            from t4sr.results.html import table

            if (found := self.answers[tool]()).error:
                return problem(self.workspace.worded(found.error))
            return ui.HTML("".join(map(table, needed(found.value)[2])))

        answer.__name__ = f"{tool}_answer"  # Shiny takes that for the output's id
        render.ui(answer)
        return reactive.calc(lambda: self._answer(tool))

    def _found(self, place: int) -> dict[str, Any]:
        answers = filter(None, (answer().value for answer in self.answers.values()))
        return {key: own for answer in answers for key, own in answer[place].items()}

    def tables(self) -> dict[str, Any]:
        return self._found(1)

    def keys(self) -> dict[str, Any]:
        """Of the command."""
        names = {"expressions": "derive", "compared": "compare", "levels": "invert", "at": "at", "readings": "readings"}
        return {names[key]: own for key, own in self._found(0).items() if key in names}

    def _ask(self, key: str, text: str) -> None:
        self.workspace.update_entry(asked={**needed(self.workspace.entry()).asked, key: text})

    def layout(self) -> Any:
        from t4sr.results.follow_up import used_inputs

        self.fields.clear()
        result, asked = self.result(), needed(self.workspace.entry()).asked
        constants, (first, *others) = result.law.constant_names, used_inputs(result)

        def field(title: str, key: str, example: str = "", rows: int = 0, usual: str = "") -> ui.Tag:
            return self.fields.text(title, asked.get(key, usual), partial(self._ask, key), example, rows)

        choices = {"": "Choose a constant"} | {name: name for name in constants}
        controls: dict[str, Any] = {
            "compare": self.fields.select(
                "Do they differ in", choices, asked.get("compare", ""), partial(self._ask, "compare")
            ),
            "invert": [
                field(f"Readings of {result.target}", "invert", "Type or paste them", 2),
                *(field(f"At {name}", f"invert {name}") for name in others),
                field("Each is the mean of this many", "readings", usual="1"),
                hint("With 0, each is a level of the curve itself, and has no noise."),
            ],
            "predict": [
                field(f"Values of {name}", f"predict {name}", "Type or paste them", 2) for name in [first, *others]
            ],
            "derive": field(f"Expressions of {', '.join(constants)}", "derive", f"log(2)/{[*constants, 'k'][0]}", 2),
        }
        suits = {
            "compare": result.law.groups and constants,
            "invert": not result.states,
            "predict": True,
            "derive": constants,
        }
        panels = (
            ui.nav_panel(
                title, ui.div(ui.div(controls[tool]), ui.output_ui(f"{tool}_answer", aria_live="polite"), class_="tool")
            )
            for tool, title in _TOOLS.items()
            if suits[tool]
        )
        return ui.navset_underline(*panels)
