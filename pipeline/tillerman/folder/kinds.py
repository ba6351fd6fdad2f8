"""Telling by their names which files hold secrets, run later, or can be made again."""

import re

_SECRET = re.compile(
    r"""(^|/)(
        \.(ssh|gnupg|aws)(/.*)?
      | \.env\.[^/]* | [^/]*\.(env|pem|key|p12|pfx|kdbx)
      | id_(rsa|dsa) | id_(ecdsa|ed25519)[^/]*
      | \.(netrc|npmrc|pypirc|pgpass|git-credentials)
    )\Z""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_HARMLESS = (".example", ".sample", ".template", ".pub")
_SECRET_START = re.compile(rb"PRIVATE KEY-----|^aws_secret_access_key\s*=", re.MULTILINE)
_KEY = re.compile(r"PRIVATE KEY-----(\\n|\s)+[\w+/:-]{8}|aws_secret_access_key\s*=\s*[\w/+]{30}")
SNIFFED_BYTES = 400
_RUNS_LATER = re.compile(
    r"""(^|/)(
        \.(git|gitmodules|husky|pre-commit-config\.yaml|envrc|vscode|idea|mcp\.json)
      | \.(gitlab-ci\.yml|github/workflows|bashrc|bash_profile|profile|zshrc|zprofile)
    )(?=/|\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
INSTRUCTION_NAMES = (
    "AGENTS.md",
    "CLAUDE.md",
    "SKILL.md",
    ".agents",
    ".claude",
    ".cursor",
    ".mcp.json",
    ".tillerman",
)
"""Files and folders that agents take orders from, at any depth and in any letter case."""
_INSTRUCTION_NAMES = frozenset(name.lower() for name in INSTRUCTION_NAMES)
REBUILT_FOLDER = "node_modules"
REBUILT_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
"""A folder that holds one of these can be made again, like `REBUILT_FOLDER`."""


def has_secret_name(path: str) -> bool:
    return bool(_SECRET.search(path)) and not is_sample(path)


def has_secret_start(path: str, data: bytes) -> bool:
    found = _SECRET_START.search(data[:SNIFFED_BYTES])
    return bool(found) and not is_sample(path)


def holds_key(path: str, text: str) -> bool:
    """Whether a text has a private key or an access key anywhere in it."""
    return bool(_KEY.search(text)) and not is_sample(path)


def is_sample(path: str) -> bool:
    return path.lower().endswith(_HARMLESS)


def is_in_library(path: str) -> bool:
    """Whether it belongs to an installed package, which needs its certificates to be readable."""
    return any(f"/{name}/" in f"/{path}" for name in (REBUILT_FOLDER, "site-packages"))


def runs_later(path: str) -> str:
    """The part of a path that other programs act on by themselves, such as `.vscode`. Else ""."""
    found = _RUNS_LATER.search(path)
    return path[: found.end()] if found else ""


def instructs_agents(path: str) -> str:
    """The part of a path that agents take orders from, such as `docs/AGENTS.md`. Else ""."""
    parts = path.split("/")
    for count, part in enumerate(parts, 1):
        if part.lower() in _INSTRUCTION_NAMES:
            return "/".join(parts[:count])
    return ""


def git_folder_of(path: str) -> str:
    """The `.git` that a path is, or lies in. Else ""."""
    before, found, _ = f"/{path}/".partition("/.git/")
    return f"{before}/.git"[1:] if found else ""


def is_git_setting(path: str) -> bool:
    """Whether a path is a `.git`, or something in one that decides what git runs."""
    inside = path.removeprefix(git_folder_of(path)).split("/")[1:2]
    return inside in ([], ["config"], ["commondir"], ["hooks"]) and not path.endswith(".sample")
