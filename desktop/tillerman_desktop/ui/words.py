"""Visible strings: translation, figures, and keeping text from becoming markup."""

from collections.abc import Sequence
from pathlib import PurePath

from PySide6.QtCore import QCoreApplication, QDateTime, QLocale


def tr(text: str) -> str:
    return QCoreApplication.translate("", text)


def as_tip(text: str) -> str:
    """Escape text for a tooltip, and mark it as rich text so that Qt does not have to guess."""
    if not text:
        return ""
    safe = text[:1000].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return f'<qt style="white-space:pre-wrap">{safe}</qt>'


def as_caption(text: str) -> str:
    """Escape text for a button or a menu, where & marks a shortcut and a tab starts one."""
    return " ".join(text.split()).replace("&", "&&")


def server_problem(error: str, most: int) -> str:
    """Why a server failed, without the list of folders in which its program was looked for."""
    return one_line(error.partition(" Looked in: ")[0], most)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 2].split())
    if len(line) <= limit:
        return line
    return f"{line[: limit - 1]}…"


def duration(seconds: float) -> str:
    if seconds < 1:
        return tr("{} ms").format(round(seconds * 1000))
    if seconds < 3:
        return tr("{} s").format(f"{round(seconds, 1):g}")
    if seconds < 60:
        return tr("{} s").format(round(seconds))
    return tr("{} min {} s").format(*divmod(round(seconds), 60))


def amount(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:.1f}M"
    if count >= 1000:
        return f"{count / 1000:.1f}k"
    return str(count)


def files_count(count: int) -> str:
    if count == 1:
        return tr("1 file")
    return tr("{:,} files").format(count)


def few_files(paths: Sequence[str]) -> str:
    """Name up to three files, and only count more."""
    if len(paths) > 3:
        return files_count(len(paths))
    return ", ".join(one_line(path, 60) for path in paths)


def folder_name(folder: str | PurePath) -> str:
    """A folder's own name. A whole drive has none, and goes by its path."""
    return PurePath(folder).name or str(folder)


def tokens(count: int) -> str:
    return tr("{} tokens").format(amount(count))


def dollars(cost: float) -> str:
    if 0 < cost < 0.01:
        return f"${cost:.4f}"
    return f"${cost:.2f}"


def cost_so_far(cost: float, is_unpriced: bool) -> str:
    """A cost. If a part of it has no price, that is only its least."""
    if not is_unpriced:
        return dollars(cost)
    if cost:
        return tr("over {}").format(dollars(cost))
    return tr("price unknown")


def moment(timestamp: float, form: str = "d MMM yyyy, HH:mm") -> str:
    return QLocale().toString(QDateTime.fromSecsSinceEpoch(int(timestamp)), form)


def dotted(*pieces: str) -> str:
    return " · ".join(filter(None, pieces))
