"""What counts as a secret, and that it holds for every way in which a file reaches the model."""

import json
import os
import random
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import samples
from tests.support.folders import fill
from tests.support.systems import confined, links, needs_program
from tillerman import CancellationToken, ToolError
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.tools.access import FolderContext
from tillerman.tools.commands.masks import substitutes
from tillerman.tools.commands.toolchain_secrets import toolchain_secrets
from tillerman.tools.files import workspace as workspaces
from tillerman.tools.files.document_plans import check_pictures
from tillerman.tools.files.workspace import Workspace
from tillerman.undo import kinds, secret_forms, secrets
from tillerman.undo.copies import Copies
from tillerman.undo.scan import Scanner

CERTIFICATE = "-----BEGIN CERTIFICATE-----\n" + "shown" * 12 + "\n-----END CERTIFICATE-----\n"
KEY = "-----BEGIN PRIVATE KEY-----\nzebra\n-----END PRIVATE KEY-----\n"
GIT = '[core]\n\trepositoryformatversion = 0\n[remote "origin"]\n\turl = {}\n'
KUBE = "apiVersion: v1\nclusters:\n- cluster:\n    server: x\nusers:\n- user:\n    token: zebra\n"
SECRETS = {
    ".env": "colour: zebra one\n",
    "copy of settings.txt": "colour: zebra one\n",
    ".env-prod": "zebra two",
    ".envrc": "zebra three",
    "credentials.json": '{"a": "zebra"}',
    ".kube/config": "zebra four",
    "older settings.txt": "# Shop\nDEBUG=1\nexport DB_PASSWORD='zebra'\n",
    "database.txt": "DATABASE_URL=postgres://ann:zebra@db/shop\n",
    "windows.txt": "API_KEY=zebra\r\n".encode("utf-16"),
    "mine.asc": "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nzebra\n",
    "mine.gpg": b"\x95\x03\x98\x04\x65\0\0\0\x01\x08\0zebra",
    "key.der": b"\x30\x82\x04\xbd\x02\x01\0\x30\x0dzebra",
    "putty.txt": "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPrivate-Lines: 1\nzebra\n",
    "master.key": "zebra0123456789",
    "chain.pem": CERTIFICATE * 100 + KEY,
    "chain.crt": CERTIFICATE * 101 + KEY,
    "account.json": json.dumps({"about": "x" * 600, "private_key": KEY}),
    "client.json": '{"installed": {"client_id": "1", "client_secret": "zebra"}}',
    "vault.json": '{"items": [{"login": {"username": "ann", "password": "zebra"}}]}',
    "chrome.csv": "name,url,username,password,note\nBank,https://bank.test,ann,zebra,\n",
    "firefox.csv": '"url","username","password","httpRealm"\r\n"https://a.test","ann","zebra",\r\n',
    "safari.csv": "\ufeffTitle,URL,Username,Password,Notes\nBank,https://a.test,ann,zebra,\n",
    "bitwarden.csv": "name,login_uri,login_username,login_password\nBank,a.test,ann,zebra\n",
    "cluster.yaml": KUBE,
    "notes on github.txt": "For the laptop: gh" + "p_" + "zebra1" * 6,
    "a/.git/config": GIT.format("https://ann:zebra@host.test/a.git"),
    "b/.git/config": GIT.format(f"https://{'zebra' * 8}@host.test/a.git"),
    "c/.git/config": GIT.format("x") + "#\n" * 3000 + "[http]\n\textraheader = Bearer zebra\n",
}
ORDINARY = {
    "talk.key": samples.docx("shown"),
    "customers.csv": "name,email,website,username\nAnn,ann@a.test,a.test,shown\n",
    "policy.csv": "website,password length\na.test,shown\n",
    ".env.example": "DB_PASSWORD=shown\n",
    ".env-sample": "API_KEY=shown\n",
    "blank settings.txt": "API_KEY=\nTOKEN=your-token\nSORT_KEY=shown\nMAX_TOKENS=5000\n",
    "d/.git/config": GIT.format("https://shown@host.test/a.git"),
    "e/.git/config": GIT.format("git@host.test:shown.git"),
    "site.pem": CERTIFICATE,
    "public.key": "-----BEGIN PUBLIC KEY-----\nshown\n",
    "theirs.asc": "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nshown\n",
    "help.md": "A key starts with -----BEGIN PRIVATE KEY----- and is never shown.\n",
    "letter.txt": "Dear Ann,\nthe password is shown on the router.\n",
    ".environment.md": "shown",
}


@pytest.fixture
def mixed(workspace):
    fill(workspace, SECRETS | ORDINARY)
    return workspace


@pytest.mark.parametrize("name", [*SECRETS, *ORDINARY])
def test_a_file_is_judged_by_what_it_is(mixed, name):
    assert Workspace(mixed).is_secret(mixed / name, name) == (name in SECRETS)


async def test_in_look_only_a_secret_asks_and_is_not_searched(worker, mixed):
    await worker.open(mixed, "read-only")
    worker.answer = ApprovalAnswer(False)
    await worker.calls(*(("read_file", {"path": name}) for name in SECRETS | ORDINARY))
    assert {each.arguments["path"] for each in worker.asked} == set(SECRETS)
    await worker.call("search_files", pattern="zebr.", path="a/.git")
    await worker.call("search_documents", query="DB_PASSWORD colour Bank laptop")
    assert (await worker.call("search_files", pattern="zebr.")).startswith("No matches.")
    assert "zebra" not in worker.server.requests[-1].text


@pytest.mark.parametrize("has_ripgrep", [True, False])
async def test_a_search_names_a_secret_whether_or_not_it_matches(
    worker, workspace, monkeypatch, has_ripgrep
):
    if not has_ripgrep:
        monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    fill(workspace, {"chrome.csv": SECRETS["chrome.csv"]})
    await worker.open(workspace, "read-only")
    for pattern in ("zebra", "lion"):
        result = await worker.call("search_files", pattern=pattern)
        assert result == "No matches.\n[Not searched: chrome.csv (a likely secret).]"


def test_a_copy_is_known_beyond_the_survey_of_a_large_folder(workspace, monkeypatch):
    monkeypatch.setattr(workspaces, "MOST_SURVEYED", 2)
    fill(workspace, {"a/b/.env": "colour: zebra", "a/b/c/copy.txt": "colour: zebra"})
    assert Workspace(workspace).is_secret(workspace / "a/b/c/copy.txt")


def test_a_secret_is_no_picture_for_a_document(mixed):
    with pytest.raises(ToolError, match="not a file in the workspace"):
        check_pictures(Workspace(mixed), "report.docx", "![](chrome.csv)")


def test_a_key_in_an_archive_goes_by_its_name(workspace):
    fill(workspace, {"backup.zip": samples.docx("x")})
    assert Workspace(workspace).is_secret(workspace / "backup.zip", "backup.zip/server.key")


def test_chance_bytes_and_our_own_code_are_no_secret():
    chance = random.Random(1)
    assert not any(secret_forms.is_secret_form(chance.randbytes(64)) for _ in range(20_000))
    for path in Path(kinds.__file__).parents[1].rglob("*.py"):
        assert not kinds.has_secret_start(path.name, path.read_bytes()), path


async def unreadable(worker):
    script = 'find . -type f | while read f; do cat "$f" >/dev/null 2>&1 || echo "$f"; done'
    listed = (await worker.shell(script)).splitlines()
    names = {line.removeprefix("./") for line in listed if line.startswith("./")}
    assert "zebra" not in await worker.shell("grep -rash zebr. .; echo")
    return {name for name in names if not kinds.is_git_config(name) or name in ORDINARY}


MASKED = {name for name in SECRETS if not kinds.is_git_config(name)}
"""Git's settings may have a stand-in instead."""


@confined
async def test_a_confined_command_reads_no_secret_and_all_else(worker, mixed):
    await worker.open(mixed, "auto")
    assert await unreadable(worker) == MASKED


@confined
async def test_a_secret_of_which_undo_has_no_copy_is_masked_too(worker, workspace):
    fill(workspace, {"chrome.csv": SECRETS["chrome.csv"] * 100})
    await worker.host.settings.change(["undo", "max_gb"], 1e-6)
    await worker.open(workspace, "auto")
    assert await unreadable(worker) == {"chrome.csv"}


@confined
async def test_a_folder_that_release_2_has_scanned_is_judged_again(worker, mixed, monkeypatch):
    await worker.open(mixed, "auto")
    monkeypatch.setattr("tillerman.undo.scan.STAMP_NANOSECONDS", 0)
    await worker.shell("true")
    tracker = worker.host.undo.trackers.at(mixed)
    old = tracker.last()
    old.secrets = {name: (mixed / name).stat().st_ino for name in (".env", "talk.key", "site.pem")}
    old.secret_contents = [old.contents[name] for name in old.secrets]
    old.save(tracker.files.snapshot)
    assert secrets.RULES not in tracker.last().secret_contents
    assert await unreadable(worker) == MASKED


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A folder on the PATH, in a home of its own."""
    fill(tmp_path, {"person/bin/hello": "#!/bin/sh\necho shown"})
    (tmp_path / "person/bin/hello").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    monkeypatch.setenv("PATH", f"{tmp_path}/person/bin:{os.environ['PATH']}")
    return tmp_path / "person/bin"


@confined
async def test_a_secret_among_the_users_programs_is_masked(worker, workspace, programs):
    fill(programs, {".env": "zebra", "lib/deploy": KEY, "notes": "shown"})
    fill(programs.parent, {".pyenv/.env": "zebra", ".pyenv/ssl/cacert.pem": CERTIFICATE})
    await worker.open(workspace, "auto")
    result = await worker.shell("hello; cat ~/bin/.env ~/bin/lib/deploy ~/.pyenv/.env")
    assert result.startswith("shown") and "zebra" not in result and "may hold secrets" in result
    assert CERTIFICATE in await worker.shell("cat ~/.pyenv/ssl/cacert.pem")
    fill(programs, {"notes": "API_KEY=zebra"})
    assert "zebra" not in await worker.shell("cat ~/bin/notes")


@links
def test_a_linked_folder_of_programs_has_its_secrets_under_both_paths(programs):
    real = programs.rename(programs.parent / "dotfiles")
    programs.symlink_to(real)
    fill(real, {".env": "zebra"})
    assert {f"{real}/.env", f"{programs}/.env"} <= set(toolchain_secrets([]))


@pytest.mark.parametrize("name", [name for name in SECRETS if kinds.is_git_config(name)])
@needs_program("git")
def test_git_takes_its_settings_without_their_credentials(name):
    cleaned = secret_forms.without_git_credentials(SECRETS[name].encode())
    listed = subprocess.check_output(["git", "config", "--file", "-", "--list"], input=cleaned)
    assert b"zebra" not in cleaned and b"remote.origin.url=" in listed


def test_only_settings_with_credentials_get_a_stand_in(mixed, tmp_path):
    scanner = Scanner(str(mixed), (), Copies(tmp_path / "copies"), 10**9, CancellationToken(), id)
    recording = SimpleNamespace(snapshot=scanner.scan(None, False))
    fill(tmp_path, {"main.git/config": SECRETS["a/.git/config"]})
    found = substitutes(FolderContext(workspace=mixed, recording=recording), f"{tmp_path}/main.git")
    own = [f"{mixed}/{name}" for name in SECRETS if kinds.is_git_config(name)]
    assert set(found) == {*own, f"{tmp_path}/main.git/config"}
    assert found[own[0]].decode() == GIT.format("https://host.test/a.git")


@confined
async def test_git_works_confined_with_a_token_in_its_settings(worker, workspace):
    git = ["git", "-C", workspace, "-c", "user.name=Ann", "-c", "user.email=ann@a.test"]
    remote = ["remote", "add", "origin", "https://ann:zebra@host.test/a.git"]
    for words in (["init", "-q"], ["commit", "-qm", "First", "--allow-empty"], remote):
        subprocess.run([*git, *words], check=True)
    await worker.open(workspace, "auto")
    result = await worker.shell("git status && git log --oneline && git remote -v; cat .git/config")
    assert "First" in result and "https://host.test/a.git" in result and "zebra" not in result


@confined
async def test_a_linked_folder_of_programs_shows_no_secret(worker, workspace, programs):
    programs.symlink_to(programs.rename(programs.parent / "dotfiles"))
    fill(programs, {".env": "zebra"})
    await worker.open(workspace, "auto")
    result = await worker.shell("hello; cat ~/bin/.env ~/dotfiles/.env")
    assert result.startswith("shown") and "zebra" not in result
