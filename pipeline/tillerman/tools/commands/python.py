"""The tool that runs Python in the workspace."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Image
from tillerman.core.records import FileChange, Preview
from tillerman.core.schemas import object_schema
from tillerman.documents import loading
from tillerman.system import platforms
from tillerman.tools.access import folder_context
from tillerman.tools.commands import confinement, interpreter
from tillerman.tools.commands.confinement import ExtraReach
from tillerman.tools.commands.output import with_notes
from tillerman.tools.commands.programs import Program, run_program, start_program
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.titles import subject_of
from tillerman.tools.tool import Tool, ToolContext, ToolOutput
from tillerman.undo.paths import printable

MOST_IMAGES = 4
LARGEST_IMAGE = 50_000_000
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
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
        sys.exit(1)
    if value is not None:
        print(repr(value))
    plots = sys.modules.get("matplotlib.pyplot")
    if plots and plots.get_fignums() and "savefig" not in source:
        print("[The chart was not saved. Save it with savefig, and the user will see it.]")
run()
"""
"""Runs standard input. As in a notebook, the value of a last expression is printed."""


@cache
def python_tool() -> Tool:
    libraries = interpreter.installed()
    return Tool(
        "python",
        f"Run a Python script in the workspace, with {libraries}. Print what you need to see. "
        "An image that it saves there is shown to the user. For many files, import from "
        "tillerman_files: read_text(path) is read_file's whole text, with OCR; "
        "fill_template(template, target, {old: new}) writes a filled .docx or .pptx.",
        object_schema({"code": {"type": "string", "minLength": 1}}, confinement.PURPOSE),
        _python,
        policy="ask",
        preview=_preview,
        source="built-in",
        needs_workspace=True,
        changes_folder=True,
    )


async def _python(
    context: ToolContext, /, code: str, background: bool = False, purpose: str = "", **request: Any
) -> str:
    within = folder_context(context)
    within.shows_images = True
    command = [platforms.console_python(), "-X", "utf8", "-c", _RUNNER]
    variables = {"MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": "1"}
    source = code.encode(errors="replace")
    program = Program(command, ExtraReach(**request), source, variables, has_python=True)
    if background:
        return await start_program(within, program, subject_of("python", {"code": code}))
    return await run_program(within, program)


async def _preview(
    context: ToolContext, /, code: str, background: bool = False, purpose: str = "", **request: Any
) -> Preview:
    digest = hashlib.sha256(code.encode(errors="replace")).hexdigest()
    grant = f"python:{context.workspace}:{digest}"
    preview = await confinement.preview(
        folder_context(context), code, ExtraReach(**request), grant, "this exact script"
    )
    return confinement.with_intent(preview, purpose, background)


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
    text = with_notes(output.text, [f"[Saved {names}. The user can see that.]"])
    return replace(output, text=text, images=(*output.images, *found))
