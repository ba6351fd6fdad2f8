"""Asking the model for one choice, one argument or one answer, in its own formats."""

import json
from collections.abc import Sequence
from typing import Any

from tillerman.core.messages import Message, Reply, Request, Text, ToolSpec
from tillerman.host.small_model.errand import Declined
from tillerman.providers.local.models import Continuation, LocalProvider
from tillerman.stages.turn import Turn

CALL_START = '<tool_call>\n{"name": "'
_CLOSED = r'root ::= value "\"" ("," | "}" "}"? "\n"?)'
"""The model closes a value with one token such as `"}}`, and runs on if that is not allowed."""


def _action(name: str, description: str, *arguments: str) -> ToolSpec:
    properties = {each: {"type": "string"} for each in arguments}
    return ToolSpec(name, description, {"type": "object", "properties": properties})


ACTIONS = (
    _action("search_files", "Look up the answer to a question in the user's own files.", "query"),
    _action("list_files", "List the names of the files."),
    _action("calculate", "Calculate an arithmetic expression.", "expression"),
    _action("edit_file", "Change a word or a value in a file.", "path", "old_line", "new_line"),
    _action("add_line", "Add an item or a line to an existing file.", "path", "line"),
    _action("remove_line", "Remove an item or a line from a file.", "path", "line"),
    _action("create_file", "Create a new file.", "path", "content"),
    _action("rename_file", "Give a file a new name.", "path", "new_name"),
    _action("move_file", "Move a file into a folder.", "path", "folder"),
    _action("delete_file", "Delete a whole file.", "path"),
    _action("reply", "Reply to small talk, a remark, or a question of general knowledge.", "text"),
)
"""What the model chooses from. The first word of each name is one token, and is unique."""


class Model:
    """The small model during one step. `known` has the arguments that earlier steps filled in."""

    def __init__(self, provider: LocalProvider, turn: Turn, known: dict[str, str]) -> None:
        self._provider = provider
        self._turn = turn
        self.known = known

    async def choose(self, dialogue: Sequence[Message]) -> tuple[str, float]:
        """Return the likeliest action and its probability. A made-up tool counts as `reply`."""
        token = await self.write(Request(dialogue, tools=ACTIONS), CALL_START, most_tokens=1)
        by_token = {action.name.partition("_")[0]: action.name for action in ACTIONS}
        return by_token.get(token.text, "reply"), token.probability

    async def fill(self, dialogue: Sequence[Message], name: str, grammar: str, **given: str) -> str:
        """Have the model write the chosen action's argument `name`, after the given ones."""
        if name not in self.known:
            arguments = json.dumps({**given, name: ""}, ensure_ascii=False).removesuffix('"}')
            start = f'{CALL_START}{self.known["action"]}", "arguments": {arguments}'
            request = Request(dialogue, tools=ACTIONS)
            written = await self.write(request, start, grammar=f"{_CLOSED}\n{grammar}")
            try:
                self.known[name] = json.JSONDecoder().raw_decode(f'"{written.text}')[0]
            except ValueError:
                raise Declined("That is too long for me, so I changed nothing.") from None
        return self.known[name]

    async def write(self, request: Request, start: str, **options: Any) -> Continuation:
        with self._turn.tree.span("model", self._turn.info.id) as span:
            span.request = request
            written = await self._provider.continue_reply(request, start, **options)
            span.reply = Reply((Text(start + written.text),), usage=written.usage)
            span.usage = written.usage
        self._turn.run.spend(written.usage)
        return written
