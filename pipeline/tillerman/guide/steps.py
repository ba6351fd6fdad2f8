"""The provider stage of the app's assistant, which guides a very small model."""

import re
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path

from tillerman.core.loaded_skills import loaded_skills
from tillerman.core.messages import Document, Message, Reply, Request, Text, ToolResult, ToolSpec
from tillerman.core.schemas import object_schema
from tillerman.core.state import GUIDE
from tillerman.guide import changes, file_errands, questions, text_errands, wording
from tillerman.guide.errand import (
    Errand,
    NextStep,
    Progress,
    Refusal,
    plain_request,
    spoken,
    was_stopped_first,
)
from tillerman.guide.figures import wants_a_figure
from tillerman.guide.listing import Listing
from tillerman.guide.wording import Change, cue, shared, words_of
from tillerman.stages import offer
from tillerman.stages.approving import DENIED_BY_USER
from tillerman.stages.model import Listener, ask_model
from tillerman.stages.turn import Turn
from tillerman.system.threads import in_thread
from tillerman.tools.files.workspace import Workspace

MOST_TOOLS = 5
LONGEST_ERRAND = 2000
_SEARCH = ToolSpec(
    "search_documents",
    "Look up the answer to a question in the user's files.",
    object_schema({"query": "The question"}),
)
_REPLACES = cue(
    r"in place of|instead|(?:up|down|back|moving|moved|\d) to \D?\d|misspel|typo|put \w+ right"
)
_SPACED_NAME = re.compile(r"[A-Z][\w-]*(?: (?!to |in |it |is )[\w-]+){1,3}\.\w+")
_FACT = re.compile(r"(?:please )?remember:? (?:that )?my (.{1,40}?) (?:is|are) (.+?)\.?", re.I)
_UNDO = re.compile(
    r"\W*(?:(?:no|oops|oh|sorry|actually|please|can you)\W+)*"
    r"(?:undo|revert|reverse|(?:take|put|change) (?:it|that) back)"
    r"(?: (?:it|that|this|the|my|your|last|change|edit|please))*\W*",
    re.IGNORECASE,
)
_ERRANDS = {
    "rename": file_errands.rename,
    "move": file_errands.move,
    "delete": file_errands.delete,
    "create": file_errands.create,
    "append": text_errands.append,
    "edit": text_errands.edit,
}
_ON_REQUEST = {
    "fetch_url": cue(r"https?://|www\."),
    "web_search": cue(r"(?:web|internet|online|news)\b"),
    "remember": cue(r"(?<!n.t )(?<!not )(?<!I )remember (?:that|my|I|me|this)\b|merke? dir"),
    "forget": cue(r"(?<!n.t )(?<!I )forget (?:that|my|about|what)\b|vergiss"),
    "shell": cue(r"shell|command|terminal|run `"),
    "python": cue(r"python|script|chart|plot a"),
}
"""The built-in tools that no errand uses, and the words that call for each."""


async def guided_reply(model: str, turn: Turn, request: Request, listen: Listener) -> Reply:
    """The next step: a call of the current errand, or the answers to them all."""
    asking = next(each for each in reversed(turn.messages) if each.role == "user")
    if skills := loaded_skills(turn.messages[turn.messages.index(asking) :]):
        return await _follow(turn, request, listen, [*skills.values()][-1].text, asking.text)
    listing = await in_thread(_listing, turn)
    progress = Progress(**turn.state.fork().get(GUIDE, {}))
    if progress.request != asking.id:
        progress = _begin(asking, progress, listing)
        queued = takewhile(lambda each: each.via == "steering", turn.messages[-2::-1])
        for earlier in queued if turn.messages[-1] is asking else ():
            progress.errands[:0] = _begin(earlier, Progress(), listing).errands
    errand = Errand(turn, request, progress, listing, listen)
    try:
        reply = await _go_on(errand)
    except NextStep as step:
        reply = step.reply
    turn.state[GUIDE] = asdict(progress)
    return replace(reply, model=model)


async def _follow(turn: Turn, request: Request, listen: Listener, skill: str, text: str) -> Reply:
    """Follow a skill, with only the tools that it names."""
    if tools := [each for each in request.tools if "_" in each.name and each.name in skill]:
        return await ask_model(turn, replace(request, tools=tools), listen)
    steps, subject = skill.partition("\n\n")[2], re.sub(r"^\s*/\S+\s*", "", text)
    prompt = Message(
        "user", (Text(f"{steps}\n\nIt is about this: {subject}" if subject else steps),)
    )
    return await ask_model(
        turn, replace(plain_request(turn, request, text), messages=[prompt]), listen
    )


def _listing(turn: Turn) -> Listing:
    if (folder := turn.tree.workspace) is None:
        return Listing()
    limits = [Path(each).resolve() for each in turn.tree.off_limits]
    return Listing.of(Workspace(folder.resolve(), limits), turn.token)


def _begin(asking: Message, before: Progress, listing: Listing) -> Progress:
    """A short message after a question of ours is taken as the answer to it."""
    text = asking.text.strip()
    is_new = wording.changes_in(text) or wording.wants_no_change(text)
    is_short = len(wording.QUOTED.sub("_", text).split()) < 7 and "?" not in text
    if before.unclear and is_short and not is_new:
        is_line = before.said[-1].startswith("Which line") and len(text.split()) > 1
        is_spaced = _SPACED_NAME.fullmatch(text) and listing.unknown(text)
        if (is_line or is_spaced) and not wording.quoted_in(text):
            text = f'"{text}"'
        has_answer = wording.FILE_NAME.search(text) or wording.quoted_in(text)
        if has_answer or listing.destination(text) is not None:
            text = f"{before.unclear} {text}"
    is_errand = listing.files and len(text) < LONGEST_ERRAND
    errands = wording.errands_in(text, listing.mentioned) if is_errand else [text]
    return Progress(asking.id, errands, since=asking.id, file=before.file)


async def _go_on(errand: Errand) -> Reply:
    progress, last = errand.progress, errand.turn.messages[-1]
    if progress.tools:
        return await _with_tools(errand, progress.tools)
    try:
        if progress.if_done:
            done = next(each for each in reversed(errand.turn.messages) if each.results)
            if was_stopped_first(result := done.results[0]):
                progress.if_done = ""
            elif result.is_error:
                raise Refusal(_not_done(result))
            else:
                _next(progress, progress.if_done, last)
        while progress.errands:
            _next(progress, await _do(errand), last)
    except Refusal as refusal:
        undone = "".join(f"\n\nNot done either: {each}" for each in progress.errands[1:])
        progress.said.append(f"{refusal}{undone}")
        progress.errands, progress.if_done = [], ""
    return Reply((Text("\n\n".join(progress.said)),), usage=errand.usage)


def _not_done(result: ToolResult) -> str:
    again = "For another change, ask in a new message."
    if result.content == DENIED_BY_USER:
        return f"You denied that, so I changed nothing. {again}"
    if result.content.startswith(DENIED_BY_USER):
        reason = result.content.removeprefix(DENIED_BY_USER).strip()
        return f"That was denied, so I changed nothing: “{reason}” {again}"
    return f"That was not done. {result.content}"


def _next(progress: Progress, said: str, last: Message) -> None:
    progress.said.append(said)
    progress.answer = "" if progress.if_done else said
    del progress.errands[0]
    progress.since, progress.filled, progress.if_done = last.id, {}, ""


async def _do(errand: Errand) -> str:
    text, asking = errand.text, spoken(errand.request.messages)[-1]
    has_file = any(isinstance(p, Document) for m in errand.request.messages for p in m.parts)
    is_asked = has_file and len(text) <= LONGEST_ERRAND
    if is_asked and (said := await in_thread(questions.about_attachment, errand)):
        return said
    if len(text) > LONGEST_ERRAND or any(not isinstance(part, Text) for part in asking.parts):
        return await errand.answer()
    if _ON_REQUEST["remember"].search(text) and not errand.can("remember"):
        return "Memory is off in this chat, so I will not know that in another."
    if fact := _FACT.fullmatch(text):
        errand.finish("I will remember that.", "remember", key=fact[1], value=fact[2])
    if _UNDO.fullmatch(text):
        return "Press Undo below the turn that you want to take back, or run `tillerman undo`."
    is_about_a_file = errand.listing.named(text) and wording.changes_in(text)
    if not (is_about_a_file or errand.progress.said) and (names := _other_tools(errand)):
        if (reply := await _with_tools(errand, names)).calls:
            errand.progress.tools = names
            raise NextStep(reply)
        errand.listen(None)
    filled = errand.progress.filled  # Decided once, since a later step knows of another file.
    if errand.turn.tree.workspace and "change" not in filled:
        filled["change"] = await _change_asked(errand)
    if change := filled.get("change"):
        changes.refuse_what_is_beyond(errand, change)
        await _ERRANDS[change](errand)
    return await questions.answer(errand)


async def _change_asked(errand: Errand) -> Change | None:
    """By the words if they say, and else by the model. Only the user's own word deletes."""
    text, listing = errand.text, errand.listing
    if wording.wants_no_change(text):
        return None
    cued = [c for c in wording.changes_in(text) if changes.is_possible(errand, c)]
    named, unknown = listing.named(text), listing.unknown(text)
    if "create" in cued and unknown and not named:
        return "create"
    if cued == ["edit"] and unknown and changes.implied(errand) == "rename":
        return "rename"
    if "rename" in cued or len(cued) == 1:
        return cued[0]
    if "edit" in cued and _REPLACES.search(text):
        return "edit"
    if "move" in cued:
        return "move"
    if cued:
        found = await errand.fill(text, [changes.TOOLS[each] for each in cued])
        chosen = (c for c in cued if found and changes.TOOLS[c].name == found[0]["tool"])
        return next(chosen, cued[0])
    is_asking = "?" in text and not re.search(r"\b(?:can|could|would|will) you\b", text, re.I)
    if is_asking or wants_a_figure(text) or not listing.mentioned(text):
        return None
    if implied := changes.implied(errand):
        return implied
    for call in (await errand.fill(text, [_SEARCH, *changes.TOOLS.values()]))[:1]:
        for change, tool in changes.TOOLS.items():
            if tool.name == call["tool"] and change not in ("delete", "append"):
                return change if changes.is_possible(errand, change) else None
    return None


def _other_tools(errand: Errand) -> list[str]:
    """The tools that the message calls for. A skill whose name it has is loaded."""
    said, scores = words_of(errand.text), dict[str, int]()
    for name, tool in offer.usable(errand.turn).items():
        if name == "skill":
            for skill in re.findall(r"^- (\S+):", tool.instructions, re.MULTILINE):
                if (own := words_of(skill)) and shared(own, said) == own:
                    errand.output("skill", name=skill)
        elif tool.source == "built-in":
            scores[name] = 9 * bool(name in _ON_REQUEST and _ON_REQUEST[name].search(errand.text))
        elif tool.source not in ("", "finder"):
            by_name = len(shared(words_of(name), said))
            scores[name] = 2 * by_name + len(shared(words_of(tool.description), said)) // 2
    return sorted(filter(scores.get, scores), key=lambda name: -scores[name])[:MOST_TOOLS]


async def _with_tools(errand: Errand, names: list[str]) -> Reply:
    usable = offer.usable(errand.turn)
    tools = offer.specs({name: usable[name] for name in names if name in usable})
    return await ask_model(errand.turn, replace(errand.request, tools=tools), errand.listen)
