"""One message of the user's, and the tool calls that it leads to.

An errand's code runs again from its start at each step, and a call that has a result returns it.
So an errand goes on after a stop or a crash.
"""

from collections.abc import Sequence
from typing import Any

from tillerman.core.markdown import literal
from tillerman.core.messages import Message, Request, Text, ToolCall, new_id
from tillerman.stages.approving import DENIED_BY_USER
from tillerman.stages.turn import Turn
from tillerman.tools.titles import title_of

EARLIER_MESSAGES = 4
LONGEST_EARLIER = 400
READING = ("search_documents", "read_file", "list_files", "calculator")


class CallNeeded(Exception):
    """Ends a step with a tool call."""

    def __init__(self, call: ToolCall) -> None:
        self.call = call


class Declined(Exception):
    """Ends the turn with this text for the user: a question back, or why nothing was done."""


class Errand:
    """`dialogue` ends with the user's latest message, and `since` is what has followed it."""

    def __init__(self, turn: Turn, request: Request) -> None:
        last = max(at for at, each in enumerate(turn.messages) if each.role == "user")
        self.message = turn.messages[last]
        self.since: Sequence[Message] = turn.messages[last + 1 :]
        self.has_skipped_one = (
            self.message.via is not None and turn.messages[last - 1].role == "user"
        )
        self.offered = {tool.name for tool in request.tools}
        spoken = [m for m in turn.messages[:last] if m.text and m.role in ("user", "assistant")]
        self.dialogue = [
            Message(each.role, (Text(each.text[:LONGEST_EARLIER]),))
            for each in spoken[-EARLIER_MESSAGES:]
        ]
        self.dialogue.append(self.message)
        self.users_words = "\n".join(each.text for each in self.dialogue if each.role == "user")

    def require(self, tool: str) -> None:
        if tool not in self.offered:
            raise Declined(
                f"That needs the tool “{title_of(tool)}”, which this chat does not offer. "
                "Check that the chat has a folder, and is not set to Look only."
            )

    def attempt(self, tool: str, /, **arguments: Any) -> Message:
        """Return the message with the call's result, or end the step to have the call made."""
        calls = [call for each in self.since for call in each.calls]
        ids = [call.id for call in calls if call.name == tool and call.arguments == arguments]
        made_again = ("not run", "cancelled") if tool in READING else ("not run",)
        for message in self.since:
            for result in message.results:
                if result.call_id in ids and result.ending not in made_again:
                    return message
        self.require(tool)
        raise CallNeeded(ToolCall(f"call_{new_id()}", tool, arguments))

    def output(self, tool: str, /, **arguments: Any) -> str:
        """Return the call's output. If the call did not succeed, end the turn and say so."""
        [result] = self.attempt(tool, **arguments).results
        if result.ending == "denied":
            reason = result.content.removeprefix(DENIED_BY_USER)
            raise Declined(f"That was denied, so I changed nothing.{reason}")
        if result.is_error:
            raise Declined(f"That did not finish. {literal(result.content)}")
        return result.content


def quoted(text: str) -> str:
    """Markdown that shows a file's name or a line as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
