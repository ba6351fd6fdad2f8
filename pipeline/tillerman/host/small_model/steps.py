"""The assistant's provider stage for the small model: one action for each message."""

from dataclasses import replace

from tillerman.core.messages import Reply, Request, Text
from tillerman.host.small_model import answers, changes, finding
from tillerman.host.small_model.asking import ACTIONS, Model
from tillerman.host.small_model.errand import CallNeeded, Declined, Errand, quoted
from tillerman.providers.local.models import LocalProvider
from tillerman.stages.briefing import PERSONA
from tillerman.stages.model import Listener, ask_model
from tillerman.stages.turn import Turn
from tillerman.system.threads import in_thread

STATE_KEY = "__small_model"
"""What is settled about the latest message: its action, its file and the arguments so far."""
SHORT_PROMPT = "You are a helpful assistant."
LONGEST_ERRAND = 1000
LEAST_PROBABILITY = 0.6
UNSURE = "I am not sure that you want a file changed. If you do, tell me the file and the change."
SKIPPED = "(I dealt only with your last message. Please send the others again, one at a time.)"
NOT_FROM_FILES = "(This is not from your files.)"


async def next_reply(
    provider: LocalProvider, label: str, turn: Turn, request: Request, listen: Listener
) -> Reply:
    """Return the next call that the user's message needs, or else the answer to it."""
    errand = Errand(turn, request)
    known = dict(turn.state.get(STATE_KEY, {}))
    if known.get("message") != errand.message.id:
        known = {"message": errand.message.id, "last_file": known.get("file", "")}
    try:
        text = await _act(errand, Model(provider, turn, known), turn)
        reply = Reply((Text(text),))
    except CallNeeded as needed:
        reply = Reply((needed.call,), "tool_calls")
    except Declined as declined:
        reply = Reply((Text(str(declined)),))
    if not (reply.text or reply.calls):
        reply = await ask_model(turn, talk_request(turn, request), listen)
        if known.get("searched"):
            reply = replace(reply, parts=(Text(f"{reply.text}\n\n{NOT_FROM_FILES}"),))
    if errand.has_skipped_one and not reply.calls:
        reply = replace(reply, parts=(Text(f"{reply.text}\n\n{SKIPPED}"),))
    turn.state[STATE_KEY] = known
    return replace(reply, model=label)


async def read_ahead(provider: LocalProvider, turn: Turn, request: Request) -> None:
    """Have the engine read the long list of actions while the user is still typing."""
    errand = Errand(turn, request)
    if _is_errand(errand):
        await provider.continue_reply(Request(errand.dialogue, tools=ACTIONS), "", most_tokens=1)


def _is_errand(errand: Errand) -> bool:
    """False for a long message or one with an attachment, which the model just answers."""
    is_text = all(isinstance(part, Text) for part in errand.message.parts)
    return is_text and 0 < len(errand.message.text.strip()) <= LONGEST_ERRAND


def talk_request(turn: Turn, request: Request) -> Request:
    """The request without tools, their calls and results, or what the prompt says of them."""
    system = request.system.replace(PERSONA, SHORT_PROMPT, 1)
    for name in {"workspace", *(tool.source for tool in turn.setup.tools)} & turn.facts.keys():
        system = system.replace(f"\n{turn.facts[name]}", "")
    spoken = [each for each in request.messages if each.role != "tool" and not each.calls]
    while spoken[-1].role == "assistant":  # A reply that was stopped is written anew.
        spoken.pop()
    return replace(request, messages=spoken, system=system, tools=())


async def _act(errand: Errand, model: Model, turn: Turn) -> str:
    """Carry out the action that the model chooses. Returns "" if it should just talk."""
    if not _is_errand(errand):
        return ""
    if "action" not in model.known:
        action, probability = await model.choose(errand.dialogue)
        if probability < LEAST_PROBABILITY:
            if action in changes.TOOLS:
                raise Declined(UNSURE)
            action = "search_files"  # It does no harm, and ends in talk if it finds nothing.
        model.known["action"] = action
    action = model.known["action"]
    if action == "reply":
        return ""
    files = await in_thread(finding.files_of, turn)
    if action in changes.TOOLS:
        return await changes.change(errand, model, files)
    if action == "list_files" and turn.tree.workspace:
        return "\n".join(f"- {quoted(each)}" for each in errand.output("list_files").split("\n"))
    is_about_a_file = max(finding.ranked(errand.message.text, files).values(), default=0) >= 1
    if action == "calculate" and not is_about_a_file:
        worked_out = await answers.calculate(errand, model)
        if worked_out:
            return worked_out
    if not files:
        return ""
    model.known["searched"] = "yes"
    return await answers.look_up(errand, model, files)
