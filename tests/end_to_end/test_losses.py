"""The command line says what a command has made a document lose."""

from tests.support.command import flags, run
from tests.support.folders import fill
from tests.support.script import call
from tests.support.versions import sales


def test_a_loss_is_printed_beside_the_reply(server, home, workspace):
    fill(workspace, {"sales.xlsx": sales(), "plain.bin": sales(chart=False)})
    server.script(call("shell", command="cp plain.bin sales.xlsx"), "Done.")
    done = run("ask", "Go", *flags(server), "--workspace", workspace, "--allow", "shell")
    assert done.out == "Done.\n"
    assert "sales.xlsx lost 1 chart. If you did not ask for that, Undo" in done.err
