"""Shiny's controls, each with the action that a change of it calls."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

from shiny import Inputs, reactive, req, ui

Value = TypeVar("Value")
Action = Callable[[Any], object]


def needed(value: Value | None) -> Value:
    """Without it, the output stays empty."""
    req(value is not None)
    return cast(Value, value)


def settled(read: Callable[[], Value]) -> Callable[[], Value]:
    """Like a reactive calculation, but those who read it hear only of values that differ."""
    kept = reactive.value[Value]()

    @reactive.effect(priority=10)
    def follow() -> None:
        value = read()
        with reactive.isolate():
            if not (kept.is_set() and kept() == value):
                kept.set(value)

    return kept


class Form:
    """Each drawing gets fresh ids, since Shiny would remember the old controls' values under theirs."""

    def __init__(self, name: str, inputs: Inputs, attempt: Callable[[Callable[[], object]], None]) -> None:
        self._name, self._inputs, self._attempt, self._drawings = name, inputs, attempt, 0
        self._effects: list[Any] = []
        self._retired = reactive.value(0)

    def retire(self) -> None:
        """For controls that leave the page. Shiny would bring them back as they were drawn, which reads as a change."""
        with reactive.isolate():
            self.clear()
            self._retired.set(self._drawings)

    def clear(self) -> None:
        self._retired()  # whatever draws the controls then draws them anew
        for effect in self._effects:
            effect.destroy()
        self._effects, self._drawings = [], self._drawings + 1

    def _watched(self, value: Any, action: Action, priority: int = 1) -> str:
        name = f"{self._name}_{len(self._effects)}__{self._drawings}"

        @reactive.effect(priority=priority)
        def follow() -> None:
            nonlocal value
            if (new := self._inputs[name]()) != value:
                self._attempt(partial(action, value := new))

        self._effects.append(follow)
        return name

    def button(
        self, label: Any, action: Callable[[], object], kind: str = "outline-secondary", **attributes: Any
    ) -> ui.Tag:
        """It acts after the fields that changed with the same message."""
        return ui.input_action_button(
            self._watched(0, lambda _: action(), 0), label, class_=f"btn-{kind}", **attributes
        )

    def select(self, label: Any, choices: Mapping[Any, Any], value: Any, action: Action) -> ui.Tag:
        """`choices` maps values of any kind to their labels, or headings to such mappings."""
        grouped = choices if any(isinstance(own, Mapping) for own in choices.values()) else {"": choices}
        values = [key for own in grouped.values() for key in own]
        shown = {title: {str(values.index(key)): text for key, text in own.items()} for title, own in grouped.items()}
        place = str(values.index(value) if value in values else 0)
        name = self._watched(place, lambda new: action(values[int(new)]))
        return ui.input_select(name, label, shown.get("") or shown, selected=place, width="100%")

    def radios(self, label: Any, choices: Mapping[Any, Any], value: Any, action: Action) -> ui.Tag:
        values = list(choices)
        name = self._watched(place := str(values.index(value)), lambda new: action(values[int(new)]))
        shown = {str(k): text for k, text in enumerate(choices.values())}
        return ui.input_radio_buttons(name, label, shown, selected=place, width="100%")

    def text(self, label: Any, value: str, action: Action, example: str = "", rows: int = 0) -> ui.Tag:
        name, options = self._watched(value, lambda new: action(new.strip())), {"placeholder": example, "width": "100%"}
        control: Any = partial(ui.input_text_area, rows=rows) if rows else ui.input_text
        return control(name, label, value, spellcheck="false", update_on="change" if rows else "blur", **options)

    def number(self, label: Any, value: Any, action: Action) -> ui.Tag:
        value = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e9 else value
        return ui.input_numeric(self._watched(value, action), label, value, width="100%", update_on="blur")

    def checkbox(self, label: Any, value: bool, action: Action) -> ui.Tag:
        return ui.input_checkbox(self._watched(value, action), label, value, width="100%")


def unseen(text: str) -> ui.Tag:
    """A label for screen readers, where the layout tells others."""
    return ui.span(text, class_="visually-hidden")


def folded(title: str, *content: Any, is_open: bool = False) -> ui.Tag:
    return ui.tags.details(ui.tags.summary(title), *content, open=is_open or None)


def hint(*content: Any) -> ui.Tag:
    return ui.p(*content, class_="hint")


def problem(*content: Any) -> ui.Tag:
    return ui.div(*content, class_="problem", role="alert")
