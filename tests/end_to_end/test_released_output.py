"""The JSON that release 1's commands print keeps its keys and their types."""

import json

from tests.pipeline.test_formats import FIRST
from tests.support import samples, surface
from tests.support.command import flags, run
from tests.support.script import Say, call, refusal


def printed(server, workspace):
    """The shape of each kind of line, by command or by event type."""
    (spec := workspace / "d.yaml").write_text(samples.DIAMOND)
    export = samples.write_json(workspace / "c.json", [samples.chatgpt()])
    server.script(
        Say("Lost text", reasoning="Hm", break_at=3),
        call("shell", command="echo a; sleep 0.5"),
        call("write_file", path="a", content="b"),
    )
    allowed = "--allow", "shell", "--allow", "write_file", "--workspace", workspace
    events = run("ask", "Go", "--json", "--max-cost", 1, *allowed, *flags(server, "s", "openai"))
    lines = events.lines + run("ask", "Go", "--json", "--spec", spec, *flags(server, "d")).lines
    server.script(refusal(401))
    lines += run("ask", "Go", "--json", *flags(server, "f")).lines
    found = {"events": {}, "commands": {}}
    for line in lines:
        found["events"].setdefault(f"{line['type']} {line.get('status', '')}".strip(), line)
    for name, *arguments in (
        ["sessions"],
        ["show", "--session", "s"],
        ["search", "Go"],
        ["undo", "--session", "s"],
        ["check", spec],
        ["import", export],
        ["export", "--session", "f"],
        ["doctor"],
    ):
        found["commands"][name] = run(name, *arguments, "--json").lines[0]
    return surface.shape(found)


def test_the_json_of_release_1_is_only_added_to(server, workspace):
    released = json.loads((FIRST / "output.json").read_text())
    assert not surface.breaks(released, printed(server, workspace))
