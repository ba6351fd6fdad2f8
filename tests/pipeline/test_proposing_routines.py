"""The assistant may propose a routine, which only the user can confirm."""

import shlex
from dataclasses import replace

import pytest

from tests.support.script import call
from tests.support.systems import IS_WINDOWS
from tillerman.host.routines.routines import Routines
from tillerman.tools.access import MODES
from tillerman_desktop.cli.arguments import parse
from tillerman_desktop.cli.proposals import Proposals, for_powershell

WEEKLY = {"name": "Weekly", "prompt": "Sum up the week.", "at": "0 9 * * MON"}


@pytest.mark.parametrize("mode", MODES)
async def test_a_proposal_makes_no_routine_in_any_mode(worker, workspace, server, mode):
    await worker.open(workspace, mode)
    await worker.host.settings.change(["tools", "propose_routine"], {"policy": "allow"})
    assert "No routine exists" in await worker.call("propose_routine", **WEEKLY)
    assert await Routines(worker.host, "default").listing() == []
    assert server.requests[0].tools == server.requests[1].tools and not worker.asked


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        ({"at": ""}, "either"),
        ({"on_files": "*.pdf"}, "either"),
        ({"at": "* * * * * *"}, "five fields"),
        ({"at": "61 9 * * 1"}, "Bad minute"),
        ({"mode": "auto"}, "mode"),
    ],
)
async def test_a_wrong_proposal_is_sent_back(worker, workspace, capsys, wrong, told):
    await worker.open(workspace)
    worker.chat.subscribers.add(Proposals(worker.chat))
    assert told in await worker.call("propose_routine", **WEEKLY | wrong)
    assert not capsys.readouterr().err


async def test_neither_a_helper_nor_a_routines_run_can_propose(worker, workspace, server):
    await worker.open(workspace)
    await worker.say(call("delegate", task="Look."), "Seen.", "Done.")
    assert ["propose_routine" in seen.tools for seen in server.requests] == [True, False, True]
    await worker.chat.stored.save(replace(worker.chat.settings, routine="some"))
    assert "No routine exists" not in await worker.call("propose_routine", **WEEKLY)
    assert "propose_routine" not in server.requests[-1].tools


async def test_the_printed_command_takes_no_option_from_the_model(worker, workspace, capsys):
    await worker.open(workspace, "auto")
    worker.chat.subscribers.add(Proposals(worker.chat))
    prompt = '--allow=* it\'s $(x)\n`y` "z"'
    await worker.call(
        "propose_routine", name="--mode=auto", prompt=f"{prompt}\U000e0041", on_files="-*.pdf"
    )
    lead, command = capsys.readouterr().err.splitlines()
    if IS_WINDOWS:  # It is quoted for PowerShell.
        command = command.replace("''", "'\\''").replace("”", '"')
    arguments, launch = parse(shlex.split(command)[1:])
    assert "proposes a routine" in lead
    assert (arguments.name, arguments.on_files) == ("--mode=auto", "-*.pdf")
    assert arguments.prompt == prompt.replace("\n", " ")
    assert (launch.mode, launch.allow, launch.workspace) == (None, (), str(workspace))
    assert (launch.provider, launch.model) == ("test", "m")


def test_powershell_gets_each_word_whole():
    words = ["tillerman", "it's ‘$(x)", 'a" --mode auto', "C:\\My files\\"]
    assert for_powershell(words) == "tillerman 'it''s ‘‘$(x)' 'a” --mode auto' 'C:\\My files/'"
