"""Telling by their names which files hold secrets, run later, or can be made again."""

import re

from tillerman.undo import secret_forms

_SECRET = re.compile(
    r"""(^|/)(
        \.(ssh|gnupg|aws)(/.*)? | \.kube/[^/]* | \.docker/config\.json
      | \.env([-._~\ ][^/]*)? | \.envrc(\.[^/]*)?
      | [^/]*\.(env|p12|pfx|kdbx|ppk|jks|keystore|1pux|keychain(-db)?|tfstate)
      | id_(rsa|dsa) | id_(ecdsa|ed25519)[^/]* | secring\.gpg | kubeconfig
      | \.(netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|s3cfg|vault-token) | _netrc
      | \.?credentials\.json | client_secret[^/]*\.json | key[34]\.db | Login\ Data
    )\Z""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_SAMPLE = re.compile(
    r"""( \.(example|sample|template|pub)
      | (^|/)\.env(rc)?[-._](example|sample|template|dist)
      | (^|/)(example|sample|template)\.env
    )\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_KEY_SUFFIXES = (".key", ".pem")
_JUDGED_WHOLE = (*_KEY_SUFFIXES, ".crt", ".cer", ".asc", ".ovpn")
_GIT_CONFIGS = ("/config", "/config.worktree")
_RUNS_LATER = re.compile(
    r"""(^|/)(
        \.(git|gitmodules|husky|pre-commit-config\.yaml|envrc|vscode|idea|mcp\.json)
      | \.(gitlab-ci\.yml|github/workflows|bashrc|bash_profile|profile|zshrc|zprofile)
    )(?=/|\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
_INSTRUCTION_FILES = """
    AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md CRUSH.md
    WARP.md SKILL.md copilot-instructions.md .mcp.json mcp.json .claude.json opencode.json
    opencode.jsonc .cursorrules .windsurfrules .roorules .roomodes .rules .goosehints
    .augment-guidelines .aider.conf.yml
"""
_INSTRUCTION_FOLDERS = """
    .agents .agent .tillerman .claude .claude-plugin .cursor .codex .gemini .qwen .copilot .windsurf
    .codeium .cline .clinerules .roo .kilocode .kiro .junie .continue .amazonq .augment .trae
    .opencode .openhands .factory .zed
"""
INSTRUCTION_NAMES = (*_INSTRUCTION_FILES.split(), *_INSTRUCTION_FOLDERS.split())
"""Files and folders that agents take orders from, at any depth and in any letter case."""
_INSTRUCTION_NAMES = frozenset(name.lower() for name in INSTRUCTION_NAMES)
_COPILOT_SUFFIXES = (".instructions.md", ".prompt.md", ".chatmode.md", ".agent.md")
_COPILOT_FOLDERS = ("instructions", "prompts", "chatmodes", "agents", "skills", "hooks")
"""In `.github`."""
REBUILT_FOLDER = "node_modules"
REBUILT_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
"""A folder that holds one of these can be made again, like `REBUILT_FOLDER`."""


def has_secret_name(path: str) -> bool:
    """True if the path says that a file is a secret, whatever is in it."""
    return bool(_SECRET.search(path)) and not is_sample(path)


def has_key_name(path: str) -> bool:
    """True for a name that keys share with presentations and certificates."""
    return path.lower().endswith(_KEY_SUFFIXES)


def may_be_secret_name(path: str) -> bool:
    """True if a file of that name counts as a secret where its content cannot be judged."""
    return has_secret_name(path) or has_key_name(path)


def is_git_config(path: str) -> bool:
    return path.endswith(_GIT_CONFIGS) and ".git/" in path


def is_judged_whole(path: str) -> bool:
    """True for the kinds of file that can have a key or a token far from their start."""
    return path.lower().endswith(_JUDGED_WHOLE) or is_git_config(path)


def has_secret_start(path: str, data: bytes) -> bool:
    return secret_forms.is_secret_form(data) and not is_sample(path)


def holds_key(path: str, text: str) -> bool:
    """Whether a text has a private key or an access key anywhere in it."""
    return secret_forms.has_key(text) and not is_sample(path)


def is_sample(path: str) -> bool:
    return bool(_SAMPLE.search(path))


def is_in_library(path: str) -> bool:
    """True for a file of an installed package, which needs its certificates to be readable."""
    return any(f"/{name}/" in f"/{path}" for name in (REBUILT_FOLDER, "site-packages"))


def runs_later(path: str) -> str:
    """The part of a path that other programs act on by themselves, such as `.vscode`. Else ""."""
    found = _RUNS_LATER.search(path)
    if not found:
        return ""
    return path[: found.end()]


def instructs_agents(path: str) -> str:
    """The part of a path that agents take orders from, such as `docs/AGENTS.md`. Else ""."""
    parts = path.split("/")
    above = ""
    for count, part in enumerate(parts, 1):
        name = part.casefold().rstrip(". ")  # Windows drops dots and spaces at a name's end.
        is_copilots = above == ".github" and name in _COPILOT_FOLDERS
        if name in _INSTRUCTION_NAMES or name.endswith(_COPILOT_SUFFIXES) or is_copilots:
            return "/".join(parts[:count])
        above = name
    return ""


def git_folder_of(path: str) -> str:
    """The `.git` that a path is, or lies in. Else ""."""
    before, found, _ = f"/{path}/".partition("/.git/")
    if found:
        return f"{before}/.git"[1:]
    return ""


def is_git_setting(path: str) -> bool:
    """Whether a path is a `.git`, or something in one that decides what git runs."""
    inside = path.removeprefix(git_folder_of(path)).split("/")[1:2]
    return inside in ([], ["config"], ["commondir"], ["hooks"]) and not path.endswith(".sample")
