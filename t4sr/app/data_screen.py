"""The table as it was read: the reader's notes and questions, the columns' roles, a plot and the cells."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from shiny import Inputs, reactive, render, req, ui

from t4sr.app import roles
from t4sr.app.forms import Form, folded, hint, needed, problem, settled, unseen
from t4sr.app.reading import on_screen
from t4sr.app.workspace import Workspace
from t4sr.tables.questions import OpenQuestion

_PAGE, _MOST_COLUMNS = 1000, 60  # of the cells that are shown at once
_ROW, _LEFT_OUT = "row ", "left out "  # no column that was read ends in a space
_OPEN, _YES_OR_NO = {None: "As it looks"}, {True: "Yes", False: "No"}
_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "decimal": ("Decimal mark", {".": "Point", ",": "Comma"}),
    "replicates": ("Replicates side by side", _YES_OR_NO),
    "across": ("The table runs across", _YES_OR_NO),
    "dayfirst": ("Dates begin with the day", _YES_OR_NO),
}


def layout() -> ui.TagList:
    plot = ui.div(
        ui.output_ui("view"), ui.output_plot("data_plot", height="320px", click=True), ui.output_ui("left_out")
    )
    return ui.TagList(
        ui.output_ui("doubt"),
        ui.div(ui.div(ui.output_ui("columns"), ui.output_ui("notes")), plot, class_="data"),
        ui.output_ui("paging"),
        ui.output_data_frame("grid"),
        ui.output_ui("writing"),
    )


def _reading(workspace: Workspace, form: Callable[[str], Form]) -> None:
    answers, options = form("answer"), form("writing")
    written = settled(lambda: (workspace.opened(), workspace.analysis().writing))

    def state(key: str, value: Any) -> None:
        """Rows may be counted otherwise once the file is read otherwise."""
        analysis = workspace.analysis()
        if key in ("sheet", "across", "replicates") and (analysis.corrections or analysis.leave_out):
            raise ValueError(
                "take back your edits and the rows left out first, since that changes which rows they mean"
            )
        named = ("target", "inputs", "states", "group", "uncertainty", "trials", "ignore")
        fresh: dict[str, Any] = (
            dict.fromkeys(named) | {"units": {}} if key in ("sheet", "across", "replicates", "encoding") else {}
        )
        workspace.state(**fresh, **{key: None if value == "" else value})

    @render.ui
    def doubt() -> Any:
        answers.clear()
        if isinstance(error := workspace.rows().error, OpenQuestion):
            buttons = (
                answers.button(text, partial(state, error.key, own), "primary") for text, own in error.answers.items()
            )
            return ui.div(ui.strong(error.question), *buttons, class_="asking", role="alert")
        return error and problem(workspace.worded(error))

    @render.ui
    def notes() -> Any:
        rows, table = workspace.rows().value, workspace.table().value
        said = on_screen(list(rows.data.notes) if rows else table.notes if table else [])
        return ui.tags.ul([ui.tags.li(workspace.worded(note)) for note in said], class_="notes")

    @render.ui
    def writing() -> Any:
        options.clear()
        stated = written()[1]
        fields = [
            options.select(title, _OPEN | own, stated[key], partial(state, key))
            for key, (title, own) in _CHOICES.items()
        ]
        for key, title in {"sheet": "Sheet", "encoding": "Encoding"}.items():
            value = "" if stated[key] is None else str(stated[key])
            fields.append(options.text(title, value, partial(state, key), _OPEN[None]))
        is_open = any(own is not None for own in stated.values())
        return folded("How the file is written", ui.div(fields, class_="fields"), is_open=is_open)


def _columns(workspace: Workspace, form: Callable[[str], Form]) -> None:
    fields = form("column")

    def read() -> Any:
        cells, table, analysis = workspace.cells().value, workspace.table().value, workspace.analysis()
        names = [] if cells is None else list(cells)[len(workspace.project().files) > 1 :]
        taken = table.roles if table else roles.stated_roles(analysis)
        return (
            workspace.opened(),
            list(dict.fromkeys([*names, *taken])),
            taken,
            table.units if table else {},
            bool(analysis.time),
        )

    shape = settled(read)

    def set_role(name: str, role: str) -> None:
        analysis = roles.with_role(workspace.analysis(), shape()[2], name, role)
        taken = roles.stated_roles(analysis)
        workspace.update(analysis=analysis)
        workspace.state(units={own: unit for own, unit in analysis.units.items() if taken.get(own) in roles.WITH_UNITS})

    def set_unit(name: str, unit: str) -> None:
        others = {own: text for own, text in workspace.analysis().units.items() if own != name}
        workspace.state(units=others | ({} if unit == shape()[3].get(name, "") else {name: unit or None}))

    @render.ui
    def columns() -> Any:
        fields.clear()
        (_, names, taken, units, is_series), lines = shape(), []
        with reactive.isolate():
            units = units | dict(workspace.analysis().units)
        for name in names:
            role = taken.get(name, roles.UNUSED)
            choices = (roles.IN_A_SERIES if is_series else roles.IN_A_TABLE) | {roles.UNUSED: "Not used"}
            choices |= {role: roles.FOUND_ONLY[role]} if role in roles.FOUND_ONLY else {}
            cells: list[Any] = [fields.select(unseen(f"Role of {name}"), choices, role, partial(set_role, name)), None]
            if role in roles.WITH_UNITS:
                cells[1] = fields.text(unseen(f"Unit of {name}"), units.get(name) or "", partial(set_unit, name))
            lines.append(ui.tags.tr(ui.tags.th(name, scope="row"), *map(ui.tags.td, cells)))
        head = ui.tags.thead(ui.tags.tr(*map(ui.tags.th, ["Column", "Role", "Unit"])))
        return ui.div(ui.tags.table(head, ui.tags.tbody(lines)), class_="columns") if lines else None


def _plot(workspace: Workspace, inputs: Inputs, form: Callable[[str], Form]) -> None:
    chooser, listing, chosen = form("view"), form("left_out"), reactive.value("")
    analysis = settled(lambda: (workspace.analysis().time, workspace.analysis().leave_out))

    def offered() -> list[str]:
        if not (rows := workspace.rows().value):
            return []
        from t4sr.app import preview  # Matplotlib loads after the first page

        with reactive.isolate():
            now = workspace.analysis()
        return list(dict.fromkeys([preview.usual_view(now, rows), *preview.views(now, rows)]))

    views = settled(offered)

    def shown() -> str:
        return chosen() if chosen() in req(views()) else views()[0]

    def leave_out(text: str) -> None:
        if not re.fullmatch(r"[0-9,; ]*", text):
            raise ValueError("give the numbers of the rows to leave out, as in 3, 7")
        workspace.state(leave_out=sorted(set(map(int, re.findall(r"\d+", text)))) or None)

    @render.ui
    def view() -> Any:
        chooser.clear()
        if len(views()) < 2:
            return None
        with reactive.isolate():
            return chooser.select(
                "Show" if analysis()[0] else "Against", {own: own for own in views()}, shown(), chosen.set
            )

    @render.plot(alt="The rows as they were read")
    def data_plot() -> Any:
        from t4sr.app import preview

        rows, view = needed(workspace.rows().value), shown()
        with reactive.isolate():
            return preview.data_plot(workspace.analysis(), rows, view)

    @render.ui
    def left_out() -> Any:
        listing.clear()
        text = ", ".join(map(str, analysis()[1] or ()))
        return (
            listing.text("Rows left out", text, leave_out, "Click a point, or type row numbers")
            if views() or text
            else None
        )

    @reactive.effect
    @reactive.event(inputs.data_plot_click)
    def toggle() -> None:
        from t4sr.app import preview

        rows, now = needed(workspace.rows().value), workspace.analysis()
        if row := preview.clicked_row(now, rows, shown(), inputs.data_plot_click()):
            workspace.attempt(lambda: workspace.state(leave_out=sorted({*(now.leave_out or ())} ^ {row}) or None))


def _cells(workspace: Workspace, form: Callable[[str], Form]) -> None:
    pager, first = form("paging"), reactive.value(1)
    size = settled(lambda: (workspace.opened(), *getattr(workspace.cells().value, "shape", (0, 0))))
    names = settled(lambda: list(getattr(workspace.cells().value, "columns", [])))
    is_edited = settled(lambda: bool(workspace.analysis().corrections))

    @reactive.calc
    def page() -> Any:
        from t4sr.tables.grid import as_label

        cells, rows = needed(workspace.cells().value), workspace.rows().value
        shown = cells.iloc[min(first(), len(cells)) - 1 :, :_MOST_COLUMNS][:_PAGE].map(as_label)
        with reactive.isolate():
            is_used = ~shown.index.isin(workspace.analysis().leave_out or [])
        is_used &= shown.index.isin(needed(workspace.table().value).row_numbers) if rows else True
        return shown.reset_index(names=_ROW).assign(**{_LEFT_OUT: ["" if own else "yes" for own in is_used]})

    @render.ui
    def paging() -> Any:
        pager.clear()
        _, count, width = size()
        with reactive.isolate():
            start = (
                pager.number("From row", first(), lambda row: first.set(max(int(row or 1), 1)))
                if count > _PAGE
                else None
            )
        undo = pager.button("Take back the edits", lambda: workspace.state(corrections=None)) if is_edited() else None
        more = f" The first {_MOST_COLUMNS} of {width} columns are shown." if width > _MOST_COLUMNS else ""
        return [
            hint(f"{count:,} rows. Double-click a cell to change it; your file stays as it is.{more}")
            if count
            else None,
            start,
            undo,
        ]

    @render.data_frame
    def grid() -> Any:
        req(names(), size(), first())
        with reactive.isolate():
            return render.DataGrid(page(), editable=True, width="100%", height="300px", summary=False)

    @grid.set_patch_fn
    def edit(*, patch: Any) -> Any:
        (row, *_), column = (line := page().iloc[patch["row_index"]]), page().columns[patch["column_index"]]
        if column in (_ROW, _LEFT_OUT) or (text := str(patch["value"]).strip()) == line[column]:
            return str(line[column])
        workspace.attempt(partial(workspace.correct, int(row), column, text))
        return line[column] if workspace.message() else text

    @reactive.effect(priority=-1)
    @reactive.event(page, ignore_init=True)
    async def refresh() -> None:
        """Drawing the grid anew would scroll it to its top."""
        if list(page()) == list(grid.data()):
            await grid.update_data(page())

    @reactive.effect(priority=5)
    @reactive.event(workspace.opened)
    def rewind() -> None:
        first.set(1)


def server(workspace: Workspace, inputs: Inputs, form: Callable[[str], Form]) -> None:
    _reading(workspace, form)
    _columns(workspace, form)
    _plot(workspace, inputs, form)
    _cells(workspace, form)
