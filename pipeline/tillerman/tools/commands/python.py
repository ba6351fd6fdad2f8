"""The tool that runs Python in the workspace."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Image
from tillerman.core.records import FileChange, Preview
from tillerman.core.schemas import object_schema
from tillerman.documents import loading
from tillerman.system import spawn
from tillerman.system.threads import in_thread
from tillerman.tools.access import folder_context
from tillerman.tools.commands import confinement
from tillerman.tools.commands.confinement import ExtraReach
from tillerman.tools.commands.programs import NO_OUTPUT, Program, run_program
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.tool import Tool, ToolContext, ToolOutput
from tillerman.undo.paths import printable

MOST_IMAGES = 4
LARGEST_IMAGE = 50_000_000
_LIBRARIES = {
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "openpyxl": "openpyxl",
    "docx": "python-docx",
}
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_IS_BUNDLE = getattr(sys, "frozen", False)
_RUNNER = """
def run():
    import ast, linecache, sys, traceback, warnings
    source = sys.stdin.buffer.read().decode("utf-8")
    names = globals()
    del names["run"]
    linecache.cache["<code>"] = len(source), None, source.splitlines(True), "<code>"
    warnings.filterwarnings("ignore", ".*is non-interactive")
    try:
        tree = ast.parse(source, "<code>")
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, "<code>", "exec"), names)
        value = last and eval(compile(ast.Expression(last.value), "<code>", "eval"), names)
    except Exception as error:
        frames = None if isinstance(error, SyntaxError) else error.__traceback__.tb_next
        traceback.print_exception(type(error), error, frames)
        if isinstance(error, ModuleNotFoundError) and error.name in LIBRARIES:
            package = LIBRARIES[error.name]
            command = f'"{sys.executable}" -m pip install {package}'
            print(f"[{package} is not installed. Tell the user that `{command}` adds it.]")
        sys.exit(1)
    if value is not None:
        print(repr(value))
    plots = sys.modules.get("matplotlib.pyplot")
    if plots and plots.get_fignums() and "savefig" not in source:
        print("[The chart was not saved. Save it with savefig, and the user will see it.]")
run()
""".replace("LIBRARIES", repr(_LIBRARIES))
"""Runs standard input. As in a notebook, the value of a last expression is printed."""


@cache
def python_tool() -> Tool:
    found = [name for key, name in _LIBRARIES.items() if not _IS_BUNDLE and find_spec(key)]
    libraries = ""
    if found:
        libraries = f", with {', '.join(found)}"
    return Tool(
        "python",
        f"Run a Python script in the workspace{libraries}. Print what you need to see. "
        "An image that it saves there is shown to the user.",
        object_schema({"code": {"type": "string", "minLength": 1}}, confinement.PURPOSE),
        _python,
        policy="ask",
        preview=_preview,
        source="built-in",
        needs_workspace=True,
        changes_folder=True,
    )


async def _python(context: ToolContext, /, code: str, purpose: str = "", **request: Any) -> str:
    within = folder_context(context)
    within.shows_images = True
    command = [await in_thread(_interpreter), "-X", "utf8", "-c", _RUNNER]
    variables = {"MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": "1"}
    program = Program(command, ExtraReach(**request), code.encode(errors="replace"), variables)
    return await run_program(within, program)


async def _preview(
    context: ToolContext, /, code: str, purpose: str = "", **request: Any
) -> Preview:
    digest = hashlib.sha256(code.encode(errors="replace")).hexdigest()
    grant = f"python:{context.workspace}:{digest}"
    preview = await confinement.preview(
        folder_context(context), code, ExtraReach(**request), grant, "this exact script"
    )
    return replace(preview, purpose=confinement.purpose_line(purpose))


def _interpreter() -> str:
    """The app's own Python. A bundle has none, and uses the system's."""
    if not _IS_BUNDLE:
        return sys.executable
    name = "python" if sys.platform == "win32" else "python3"
    return spawn.find_program(name, spawn.search_path())


def with_saved_images(
    output: ToolOutput, context: ToolContext, changes: Sequence[FileChange]
) -> ToolOutput:
    """Add the images that a call has saved to its result. Blocks."""
    gone = {each.old.content for each in changes if each.old}  # A moved photo is no result.
    paths = []
    for change in changes:
        is_made = change.new and change.new.kind == "file" and change.new.content not in gone
        if is_made and change.path.lower().endswith(_PICTURES):
            paths.append(change.path)
    found = []
    for path in paths[:MOST_IMAGES]:
        with suppress(ConfigError, ToolError):
            workspace = Workspace.of(context)
            data = workspace.read(workspace.root / path, LARGEST_IMAGE)
            image = loading.parse(data, printable(path), context.token)
            if isinstance(image, Image):
                found.append(image)
    if not found:
        return output
    names = ", ".join(each.name for each in found)
    if len(paths) > len(found):
        names += f", and {len(paths) - len(found):,} more"
    note = f"[Saved {names}. The user can see that.]"
    text = output.text.removesuffix(NO_OUTPUT).rstrip()
    return replace(output, text=f"{text}\n{note}".lstrip(), images=(*output.images, *found))
