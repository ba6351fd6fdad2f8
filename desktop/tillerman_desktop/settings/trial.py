"""Running a tool by hand, from a form made of its schema."""

import asyncio
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.system import threads
from tillerman.tools.functions import as_output, invoke
from tillerman.tools.registry import argument_problem
from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool, ToolContext
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui.sheets import Form, choice_box, text_area
from tillerman_desktop.ui.words import one_line, tr

MOST_SHOWN = 50_000


async def try_tool(page: Page, tool: Tool) -> None:
    sheet = page.sheet(tr("Try “{}”").format(title_of(tool)), 600)
    folder = page.chat.plan().workspace
    sheet.form.items.append(hint(tr("This really runs the tool, with no approval and no undo.")))
    if tool.needs_workspace and folder:
        sheet.form.items.append(hint(tr("It works in the open chat's folder, {}.").format(folder)))
    required = tool.schema.get("required", ())
    fields = {
        name: _add_field(sheet.form, name, schema, name in required)
        for name, schema in tool.schema.get("properties", {}).items()
    }
    result = sheet.form.add(text_area(tr("Result"), "", 7, mono=True))
    result.setReadOnly(True)

    async def run() -> None:
        arguments = {}
        for name, read in fields.items():
            value = read()
            if value is not None:
                arguments[name] = value
        problem = await argument_problem(tool, arguments)
        if problem:
            raise ConfigError(problem)
        if tool.needs_workspace and not folder:
            raise ConfigError(tr("Give the open chat a folder first."))
        workspace = Path(folder) if folder else None
        off_limits = page.host.undo.trackers.off_limits
        context = ToolContext(scope=page.chat.scope, workspace=workspace, off_limits=off_limits)
        result.setPlainText("")
        sheet.status.show_text(tr("Running. Closing this stops it."))
        try:
            if tool.preview:
                context.approved = await threads.call(tool.preview, context, **arguments)
            output = as_output(await invoke(tool.handler, context, arguments))
            result.setPlainText(output.text[:MOST_SHOWN])
        except asyncio.CancelledError:
            context.token.cancel()
            raise
        except Exception as error:  # A tool's failure is its result.
            raise ConfigError(str(error) or repr(error)) from error
        sheet.status.hide()

    await sheet.ask(None, "", sheet.button(tr("Run"), run, "primary"))


def _add_field(form: Form, name: str, schema: Any, required: bool) -> Callable[[], Any]:
    """Add a parameter's field to the form. Returns a reader of its value, None if left empty."""
    if not isinstance(schema, Mapping):
        schema = {}
    kind = schema.get("type")
    about = one_line(str(schema.get("description", "")), 300)
    values = schema.get("enum")
    if not values and kind == "boolean":
        values = [True, False]
    if values:
        options = {}
        if not required:
            options["null"] = ""
        for value in values:
            options[json.dumps(value)] = str(value)
        box = form.add(choice_box(name, options, ""), about)
        return lambda: json.loads(box.currentData())
    if kind in ("array", "object"):
        placeholder = tr("As JSON")
    elif required:
        placeholder = ""
    else:
        placeholder = tr("Optional")
    line = form.line(name, "", placeholder, about)

    def read() -> Any:
        if kind == "string" and (line.text() or required):
            return line.text()
        if not line.text():
            return None
        try:
            return json.loads(line.text())
        except (ValueError, RecursionError):
            return line.text()  # The schema has the last word.

    return read
