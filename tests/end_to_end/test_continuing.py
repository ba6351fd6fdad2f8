"""Where `ask` goes on: `--continue`, and `--session` without it."""

import pytest

from tests.support.command import flags, run
from tests.support.script import call
from tests.support.server import Server


@pytest.fixture
def default(home):
    with Server() as made:
        text = f'model = "d/usual"\nproviders.d = {{kind = "vllm", base_url = "{made.url}"}}'
        (home / "settings.toml").write_text(text)
        yield made


def test_continue_goes_on_where_the_latest_chat_ran_but_without_its_allow(
    server, default, workspace
):
    run("ask", "Older")
    run("ask", "First", "--workspace", workspace, "--allow", "write_file", *flags(server))
    server.script(call("write_file", path="a", content="b"))
    assert "--allow write_file" in run("ask", "Second", "--continue").err
    assert "First" in server.requests[1].text and not (workspace / "a").exists()
    run("ask", "Third", "--continue", "--session", "s", "--model", "other")
    run("--continue", "ask", "Fourth")
    assert [seen.model for seen in server.requests[-2:]] == ["other", "other"]
    assert len(default.requests) == 1


def test_session_alone_goes_to_the_default_and_says_that_this_differs(server, default):
    run("ask", "First", *flags(server))
    done = run("ask", "Second", "--session", "s", "--json")
    assert all(words in done.err for words in ("d/usual", "vllm/m", server.url, "--continue"))
    assert done.lines[0]["type"] == "run_started" and default.requests[0].last == "Second"
    assert not run("ask", "Third", "--session", "s").err


def test_a_chat_keeps_the_default_of_its_first_message(server, default, home):
    run("ask", "First", "--session", "s")
    settings = home / "settings.toml"
    settings.write_text(settings.read_text().replace("d/usual", "d/newer"))
    run("ask", "Second", "--session", "s")
    run("ask", "Another chat")
    assert [seen.model for seen in default.requests] == ["usual", "usual", "newer"]


def test_continue_keeps_a_specs_agent(server, default, workspace):
    (spec := workspace / "a.yaml").write_text("agents: [{id: poet, system_prompt: Rhyme.}]")
    run("ask", "First", "--spec", spec, *flags(server))
    run("ask", "Second", "--continue")
    assert server.requests[1].system == "Rhyme." and not default.requests


def test_continue_never_guesses(server, default):
    for more in ([], ["--session", "none"]):
        assert "no session" in (done := run("ask", "Hi", "--continue", *more)).err
        assert done.returncode == 2
    address = server.url.replace("//", "//me:hush@")
    run("ask", "First", "--provider", "d", "--base-url", address)
    assert "may hold a secret" in run("ask", "Second", "--continue").err
    assert run("ask", "Second", "--continue", "--base-url", address).out == "Fine.\n"
    assert not default.requests


def test_a_specs_own_provider_does_not_stand_in_for_a_withheld_address(server, default, workspace):
    (spec := workspace / "a.yaml").write_text("agents: [{id: poet, provider: d}]")
    run("ask", "First", "--spec", spec, "--base-url", server.url.replace("//", "//me:hush@"))
    assert "may hold a secret" in run("ask", "Second", "--continue").err
    assert len(server.requests) == 1 and not default.requests
