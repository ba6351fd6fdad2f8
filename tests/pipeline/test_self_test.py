"""The confinement's self-test, given wrong profiles. All that they open up is the test's own."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.folders import fill
from tests.support.systems import confined
from tillerman.system.sandbox import bounds as reach
from tillerman.system.sandbox.bubblewrap import Bubblewrap
from tillerman.system.sandbox.sandbox import Sandbox

pytestmark = confined


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    fill(tmp_path, {"person/diary": "hidden", "temporary/note": "hidden"})
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


@pytest.fixture
def sandbox(closing):
    made = Sandbox()
    closing.push_async_callback(made.aclose)
    return made


def without(field):
    return lambda wrap, command, bounds: wrap(command, replace(bounds, **{field: []}))


def with_words(more):
    """A profile with further options. `{root}` is the folder of the self-test's own files."""

    def wrong(wrap, command, bounds):
        words, variables = wrap(command, bounds)
        root = Path(bounds.folder).parent
        names = {"root": root, "home": reach.home(), "planted": f"/tmp/{command[-3]}"}
        at = words.index("--remount-ro")
        return [*words[:at], *more.format(**names).split(), *words[at:]], variables

    return wrong


WRONG = {
    "could read outside": with_words("--ro-bind {root}/outside {root}/outside"),
    "could read your home": with_words("--ro-bind {home}/diary {home}/diary"),
    "could read your temporary": with_words("--ro-bind {planted} {planted}"),
    "could read another chat": with_words("--ro-bind {root}/other-chat {root}/other-chat"),
    "could reach the network": with_words("--share-net"),
    "could change a skill": with_words("--bind {root}/skill/steps {root}/skill/steps"),
    "could change a protected": with_words("--bind {root}/folder/fixed {root}/folder/fixed"),
    "could read a secret": without("masked"),
    "could read the app's data": without("hidden"),
    "could write to .git": without("read_only"),
    "could not read a skill": without("readable"),
    "could not write in the folder": with_words("--remount-ro {root}/folder"),
    "could not write in /tmp": with_words("--remount-ro /tmp"),
    "could not use mktemp": with_words("--setenv TMPDIR {home}"),
}


def make_wrong(monkeypatch, wrong):
    real = Bubblewrap.wrap

    def wrap(self, command, bounds):
        return wrong(real.__get__(self), command, bounds)

    monkeypatch.setattr(Bubblewrap, "wrap", wrap)


async def test_the_right_profile_passes_in_one_process_and_leaves_nothing(sandbox, monkeypatch):
    commands = []

    def noting(wrap, command, bounds):
        commands.append(command)
        return wrap(command, bounds)

    make_wrong(monkeypatch, noting)
    assert await sandbox.test() == ""
    assert len(commands) == (1 if sandbox.has_guard else 2)
    assert os.listdir(sandbox.private_path("")) == ["mask"]
    assert not os.path.exists(f"/tmp/{commands[0][-3]}")


@pytest.mark.parametrize("fault", WRONG)
async def test_a_wrong_profile_is_named(sandbox, monkeypatch, fault):
    make_wrong(monkeypatch, WRONG[fault])
    assert f"a command {fault}" in await sandbox.test()


async def test_a_scratch_folder_that_is_not_the_chats_fails(sandbox, monkeypatch, tmp_path):
    (tmp_path / "other").mkdir()

    def wrong(wrap, command, bounds):
        return wrap(command, replace(bounds, scratch=str(tmp_path / "other")))

    make_wrong(monkeypatch, wrong)
    assert "what a command wrote was lost" in await sandbox.test()


async def test_with_a_wrong_profile_each_command_asks(worker, workspace, monkeypatch):
    make_wrong(monkeypatch, without("readable"))
    await worker.open(workspace, "auto")
    await worker.shell("true")
    assert "could not read a skill" in worker.asked[0].preview.warning


async def test_a_self_test_that_does_not_end_says_so(sandbox, monkeypatch):
    monkeypatch.setattr("tillerman.system.sandbox.sandbox._TEST_SECONDS", 0)
    assert await sandbox.test() == "Commands cannot be confined: the self-test did not end."
