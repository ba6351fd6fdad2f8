"""Converting what earlier releases stored. No code outside the migrations knows those forms."""

import json
import re
from collections.abc import Callable
from typing import Any

from peewee import SqliteDatabase

from tillerman.store import search

_SKILL_OPENING = re.compile(r"Follow these instructions of the skill (\S+):\n")
_NOT_RUN = "The run was stopped before this call began, so it was not run."
_STOPS = ("The user cancelled this.", "The run was stopped.", "Stopped.")
_CHAT_FLAGS = ("provider", "base_url", "model", "context_window", "spec", "agent", "variables")
_SEARCH_PROGRESS = 0
"""The row of the index in which format 2 noted how far it had indexed format 1's messages."""


def type_message(message: dict[str, Any], text_of: Callable[[str], str]) -> None:
    """Fill in what format 2 said only in words: how a call ended, and which skill a part is.

    `text_of` gives a document's text from its digest.
    """
    for part in message.get("parts", ()):
        opening = None
        if part["type"] == "tool_result":
            part["ending"] = _ending(part, has_run=bool(message.get("seconds")))
            if part["name"] == "skill":
                opening = _SKILL_OPENING.match(part["content"])
        elif part["type"] == "document" and part["name"].startswith("Skill "):
            opening = _SKILL_OPENING.match(text_of(part["text"]))
        if opening:
            part["skill"] = opening[1]


def _ending(result: dict[str, Any], has_run: bool) -> str:
    text = result["content"]
    if not result.get("is_error"):
        is_partial = result["name"] == "move_files" and "The user left these where they" in text
        return "done in part" if is_partial else "done"
    if re.search(r"^\[Exit code -?\d+\]$", text, re.MULTILINE):  # The words are a command's own.
        return "failed"
    if text.startswith("This call was denied."):
        return "denied"
    if text.startswith(("The user denied this call.", "This call needs the user's approval")):
        return "failed" if has_run else "denied"
    if text == _NOT_RUN or (text.startswith(_STOPS) and text.endswith("It was not run.")):
        return "not run"
    if text.startswith(_STOPS):
        return "cancelled"
    return "unknown" if text.startswith("The run was interrupted during this call") else "failed"


def type_messages(db: SqliteDatabase) -> None:
    def text_of(digest: str) -> str:
        query = "SELECT substr(data, 1, 200) FROM blobs WHERE sha256 = ?"
        (start,) = db.execute_sql(query, (digest,)).fetchone() or (b"",)
        return bytes(start).decode(errors="replace")

    for table in ("messages", "queued"):
        query = f"""SELECT pk FROM {table} WHERE instr(data, '"is_error"')
            OR instr(data, '"move_files"') OR instr(data, '"skill"') OR instr(data, '"Skill ')"""
        for (pk,) in db.execute_sql(query).fetchall():
            (text,) = db.execute_sql(f"SELECT data FROM {table} WHERE pk = ?", (pk,)).fetchone()
            message = json.loads(text)
            type_message(message, text_of)
            text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
            db.execute_sql(f"UPDATE {table} SET data = ? WHERE pk = ?", (text, pk))


def mark_lost_files(db: SqliteDatabase) -> None:
    """Mark the gaps that deleted a file, for which Undo now keeps the whole turn's new files."""
    db.execute_sql(
        """UPDATE file_changes SET data = json_set(data, '$.lost', json('true'))
        WHERE json_extract(data, '$.gap') LIKE 'deleted; %'
        AND json_extract(data, '$.gap') NOT LIKE '%it can be made again'
        AND json_extract(data, '$.gap') NOT LIKE '%a socket, a pipe or a device'"""
    )


def complete_search_index(db: SqliteDatabase) -> None:
    """Index the paths, answers and attachments of the messages that have only their text there."""
    query = "SELECT text FROM search WHERE rowid = ?"
    progress = db.execute_sql(query, (_SEARCH_PROGRESS,)).fetchone()
    (last,) = progress or db.execute_sql("SELECT max(pk) FROM messages").fetchone()
    db.execute_sql("DELETE FROM search WHERE rowid = ?", (_SEARCH_PROGRESS,))
    query = """SELECT pk, data FROM messages WHERE pk <= ? AND (
        role = 'assistant' AND instr(data, '"tool_call"')
        OR role = 'user' AND instr(data, '"document"')
        OR role = 'tool' AND instr(data, '"ask_user"'))"""
    for pk, data in db.execute_sql(query, (int(last or 0),)):
        message = search.decoded(db, data)
        if message.ending != "streaming":
            search.index(db, pk, message)


def record_last_turns(db: SqliteDatabase) -> None:
    """Note where each chat of format 1 last ran, from its run's flags and its reply's model."""
    query = """SELECT s.pk, s.settings, json_extract(c.data, '$.metadata') FROM sessions s
        JOIN runs r ON r.pk = (SELECT max(pk) FROM runs WHERE session = s.pk AND parent IS NULL)
        JOIN run_configs c ON c.session = s.pk AND c.id = r.id
        WHERE json_extract(s.settings, '$.last_turn') IS NULL
        AND json_extract(c.data, '$.metadata.launch') NOTNULL"""
    for session, text, metadata in db.execute_sql(query).fetchall():
        settings = json.loads(text)
        replied = _last_model(db, session)
        settings["last_turn"] = _last_turn(json.loads(metadata), settings, replied)
        db.execute_sql(
            "UPDATE sessions SET settings = ? WHERE pk = ?", (json.dumps(settings), session)
        )


def _last_model(db: SqliteDatabase, session: int) -> str:
    query = """SELECT json_extract(data, '$.model') AS model FROM messages
        WHERE session = ? AND role = 'assistant' AND model NOTNULL ORDER BY +pk DESC LIMIT 1"""
    (model,) = db.execute_sql(query, (session,)).fetchone() or ("",)
    return str(model)


def _last_turn(metadata: dict[str, Any], settings: dict[str, Any], replied: str) -> dict[str, Any]:
    kept = (*_CHAT_FLAGS, "workspace")
    flags = {name: value for name, value in metadata["launch"].items() if name in kept}
    is_known = "provider" in flags or (settings.get("model") and "model" not in flags)
    if metadata.get("spec"):  # As flags, these would override its agents' own providers.
        flags["usual"] = replied
    elif replied and not is_known:
        flags["provider"], _, flags["model"] = replied.partition("/")
    return flags
