"""With INSTALLED set to a `tillerman` program, such as a bundle's, that is tried instead."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.conftest import ROOT
from tests.support.command import run, started
from tests.support.recipes import follow_the_recipes
from tests.support.waiting import alive, until

PACKAGING = ROOT / "packaging"


@pytest.fixture
def installed(tmp_path):
    """The wheel, in a clean environment."""
    if program := os.environ.get("INSTALLED"):
        return program
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip = [tmp_path / "env/bin/pip", "install", "-q", "--no-compile", "-c", PACKAGING / "pins.txt"]
    subprocess.run([*pip, *tmp_path.glob("*.whl")], check=True)
    return str(tmp_path / "env/bin/tillerman")


@pytest.mark.timeout(600)
async def test_an_installed_app_chats_with_the_real_model_and_leaves_no_process(
    installed, tiny, desktop, home, server, workspace
):
    (home / "settings.toml").write_text(
        'models."local/tiny" = {temperature = 0, max_output_tokens = 30}'
    )
    options = {"program": installed, "cwd": home, "env": desktop.env}
    async with started(
        "--provider", "local", "--model", "tiny", "--session", "s", **options
    ) as process:
        await desktop.send("What is the capital of France?")
        await until(lambda: "Paris" in run("show", "--session", "s", **options).out, 120)
        children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    assert children and await until(lambda: not alive(*children))
    assert run("doctor", **options).returncode == 0 and not (home / "tillerman.log").exists()
    if not os.environ.get("INSTALLED"):  # A bundle has no Python. Installing twice would be slow.
        await follow_the_recipes(Path(installed).parent, server, workspace)


def test_the_desktop_files_pass_their_validators():
    assert (
        subprocess.run(["desktop-file-validate", PACKAGING / "tillerman.desktop"]).returncode == 0
    )
    assert (
        subprocess.run(
            ["appstreamcli", "validate", "--no-net", *PACKAGING.glob("*.xml")]
        ).returncode
        == 0
    )


def test_the_notices_name_what_is_shipped_and_no_test_tool():
    text = run(
        "-c", "from notices import notices; print(notices())", program=sys.executable, cwd=PACKAGING
    ).out
    assert (
        all(f"\n{name} " in text for name in ("httpx", "peewee", "xllamacpp", "socksio"))
        and "\npytest " not in text
    )
