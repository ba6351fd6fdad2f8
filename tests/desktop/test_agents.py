import pytest

from tests.support import command
from tests.support.samples import DIAMOND
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman_desktop.ui.theme import table


@pytest.fixture
def specs(home):
    (folder := home / "agents").mkdir()
    return folder


async def start_with(ui, name):
    await ui.click("Agent: Assistant")
    await ui.pick(name)
    await ui.find(f"Agent: {name}")


async def test_a_diamond_runs_its_middle_at_once_and_a_step_can_be_opened_and_cancelled(
    ui, server, specs
):
    (specs / "d.yaml").write_text(DIAMOND)
    middle = Say("The middle part", hold_at=2)
    server.otherwise = lambda seen: (
        middle if seen.last.startswith(("left", "right")) else f"After {seen.last}"
    )
    await start_with(ui, "diamond")
    await ui.send("go")
    await until(lambda: len(server.requests) == 3)
    await ui.click("left · running*")
    await ui.sees("The mid")
    await ui.find("right · running*")
    await ui.shot("workflow")
    await ui.click("Cancel right")
    middle.release.set()
    await ui.sees("right: The user cancelled this.")
    await ui.click("Continue")
    await ui.sees("After join")
    assert sum(seen.turns[0][1].startswith("left") for seen in server.requests) == 1


async def test_a_diamond_killed_in_its_last_task_resumes_with_only_that(
    driver, configured, server, specs, display
):
    (specs / "d.yaml").write_text(DIAMOND)
    server.script("a", "b", "c", Say("never", hold_at=0))
    async with command.started("ask", "go", "--agent", "diamond", "--session", "s"):
        await until(lambda: len(server.requests) == 4, 30)
    ui = await driver.open(session="s")
    await ui.click("Resume")
    await ui.sees("Fine.")
    assert [seen.last[:4] for seen in server.requests[4:]] == ["join"]


async def test_a_sub_agent_nests_under_its_row_and_its_approval_shows(
    driver, configured, server, specs, workspace
):
    (specs / "t.yaml").write_text(
        "agents:\n- {id: boss, sub_agents: [clerk]}\n- {id: clerk, tools: [write_file]}"
    )
    ui = await driver.open(workspace=str(workspace))
    server.script(
        call("clerk", input="File it"),
        call("write_file", path="a", content="b"),
        "Filed away.",
        "All done.",
    )
    await start_with(ui, "boss")
    await ui.send("go")
    await ui.find("Allow")
    await ui.shot("sub-agent")
    await ui.click("Allow")
    await ui.sees("All done.")
    assert "Filed away." not in ui.text
    await ui.click("Clerk · *")
    await ui.sees("Filed away.")


async def test_agents_are_edited_by_form_and_as_yaml(ui, server, specs):
    (specs / "mine.yaml").write_text(
        "# My comment\nagents:\n  - id: poet  # the best\n    system_prompt: Rhyme.\n"
    )
    await ui.command("Settings: Agents")
    await ui.click("poet: Edit")
    await ui.fill("System prompt", "Rhyme well.")
    await ui.click("Calculate")
    await ui.shot("agent-form")
    await ui.save()
    text = (specs / "mine.yaml").read_text()
    assert "# My comment" in text and "# the best" in text and "Rhyme well." in text
    (specs / "broken.yaml").write_text("agents:\n  - id: x\n    tools: [nonesuch]\n")
    await ui.sees("broken.yaml:3: unknown tool")
    await ui.shot("settings-agents")
    await ui.click("broken.yaml: Edit as YAML")
    await ui.fill("YAML", "agents:\n  - id: x\n\n    sub_agents: [y]\n")
    await ui.sees("Line 4: unknown ref")
    await ui.shot("yaml")
    ui.app.theme.apply("dark")
    editor, colours = await ui.find("YAML"), table("colours")
    (mark,), (key,) = editor.extraSelections(), editor.document().firstBlock().layout().formats()
    assert mark.format.background().color().name() == colours["danger_soft"][1]
    assert key.format.foreground().color().name() == colours["name"][1]
    await ui.save()
    await ui.click("New agent")
    await ui.fill("Name", "second")
    await ui.save()
    await ui.find("second: Edit")
    await ui.press("Esc")
    await start_with(ui, "poet")
    await ui.ask("Hi")
    assert (server.requests[0].system, server.requests[0].tools) == ("Rhyme well.", ["calculator"])


async def test_each_example_runs_on_the_users_model(driver, configured, server, workspace):
    from tillerman.host.chats.runners import spec_loader
    from tillerman.host.specs import list_specs

    ui = await driver.open(workspace=str(workspace))
    examples = [id for file in list_specs(workspace, spec_loader(ui.host)) for id in file.entries]
    assert len(examples) == 3
    for id in examples:
        await ui.press("Ctrl+N")
        await start_with(ui, id)
        await ui.ask("A topic")
        assert ui.chat.history.run.status == "completed" and (await ui.stored())[-1] == (
            "assistant",
            "Fine.",
        )
