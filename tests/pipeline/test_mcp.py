import asyncio
import json
import sys
import threading

import httpx2
import pytest

from tests.support import mcp_server
from tests.support.script import Raw, call
from tests.support.systems import IS_WINDOWS
from tests.support.waiting import children_with, until
from tests.support.web import Web
from tillerman import (
    ConfigError,
    McpConnection,
    McpServer,
    ModelOptions,
    ToolContext,
    ToolError,
    ToolProgress,
)
from tillerman.tools.mcp.other_apps import parse_servers
from tillerman.tools.titles import server_of, title_of

SERVER = McpServer("t", (sys.executable, "-m", mcp_server.__name__))


def yes(_):
    return True


async def test_paged_lists_images_changes_and_the_servers_death(server, pipeline):
    async with McpConnection(SERVER) as connection:
        assert [tool.name for tool in connection.tools] == [
            "t__picture",
            "t__slow",
            "t__grow",
            "t__die",
        ]
        server.script(call("t__picture"), "Asked nobody.", call("t__picture"), call("t__grow"))
        await pipeline(*connection.tools).run("Go")
        assert "approval" in server.requests[1].last
        await pipeline(*connection.tools).run("Go", approve=yes)
        assert server.requests[-1].images == 1
        await until(lambda: len(connection.tools) == 5)
        with pytest.raises(ToolError, match="unknown whether this call ran"):
            await connection.tools[3].handler(ToolContext())
        assert (await connection.tools[0].handler(ToolContext())).images
        assert len(connection.tools) == 4 and len(connection.log) <= 500


async def test_progress_shows_and_stop_sends_the_cancellation(server, pipeline):
    async with McpConnection(SERVER) as connection:
        server.script(call("t__slow"))
        async for event in (handle := pipeline(*connection.tools).start("Go", approve=yes)):
            if isinstance(event, ToolProgress) and event.text == "1 of 9\n":
                handle.stop()
        await until(lambda: "cancelled" in connection.log)


async def test_schemas_that_crowd_the_context_are_loaded_on_demand(server, pipeline):
    async with McpConnection(SERVER) as connection:
        server.script(call("find_tools", query="picture"))
        await pipeline(*connection.tools, options=ModelOptions(context_window=4000)).run("Go")
    assert [sorted(seen.tools) for seen in server.requests] == [
        ["find_tools"],
        ["find_tools", "t__picture"],
    ]


async def test_a_missing_program_says_where_it_was_looked_for():
    folder = "(?i:system32)" if IS_WINDOWS else "/usr/bin"
    with pytest.raises(ToolError, match=f"Looked in: .*{folder}"):
        await McpConnection(McpServer("t", ("no-such-program",))).__aenter__()


async def test_a_silent_server_holds_nothing_up(host):
    await host.servers.save(
        McpServer("mute", (sys.executable, "-c", "import time; time.sleep(99)"))
    )
    await host.servers.save(SERVER)
    await until(
        lambda: host.toolbox.knows("t__slow") and len(host.servers.connections["t"].tools) == 4, 60
    )
    assert host.servers.connections["mute"].status == "starting"


async def test_headers_and_oauth_over_http(host, home, vault):
    visits = []

    async def browse(url):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            visits.append(await browser.get(url))

    tasks = []

    async def open_url(url):
        tasks.append(asyncio.create_task(browse(url)))

    host.servers.open_url = open_url
    with mcp_server.protected() as web:
        await host.servers.save(
            McpServer("key", url=f"{web.url}/mcp", headers={"Authorization": "Bearer granted"})
        )
        for _ in range(2):
            await host.servers.save(McpServer("oauth", url=f"{web.url}/mcp", oauth=True))
            await host.servers.settled(60)
            assert [
                (each.error, len(each.tools)) for each in host.servers.connections.values()
            ] == [("", 4)] * 2
        await asyncio.gather(*tasks)
        await host.servers.aclose()
    assert len(visits) == 1 and sum("granted" in value for value in vault.values()) == 2
    assert "granted" not in (home / "settings.toml").read_text("utf-8")


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": {"command": "uvx", "args": ["x"], "autoApprove": ["y"]}}, "b": 1}',
        "\ufeff// comment\r\n"
        '{"servers": {"a": {"type": "stdio", "command": "uvx", "args": ["x",]}}, "inputs": []}',
        '```json\n{"a": {"command": "uvx", "args": ["x"]}}\n```',
        '"a": {"Command": "uvx", "Args": ["x"]},',
        '{"a": {"command": " uvx  x "}}',
        '{"mcp": {"a": {"type": "local", "command": ["uvx", "x"], "enabled": true}}}',
        '{"a": {"command": ["uvx"], "args": ["x"]}}',
    ],
)
def test_other_apps_configurations_are_read(text):
    assert parse_servers(text) == [McpServer("a", ("uvx", "x"))]


def test_an_http_url_and_escaped_emoji_are_read():
    entries = {"a": {"httpUrl": "https://a.example/mcp"}, "b": {"command": "b", "env": {"M": "😀"}}}
    first, second = parse_servers(json.dumps({"mcpServers": entries}, ensure_ascii=True))
    assert (first.url, second.env) == ("https://a.example/mcp", {"M": "😀"})


@pytest.mark.parametrize(
    ("written", "arguments"),
    [("{}", ()), ("{} --x 'a b'", ("--x", "a b")), ('"{}" --x', ("--x",))],
)
def test_a_path_with_spaces_stays_whole(tmp_path, written, arguments):
    (program := tmp_path / "My Apps" / "the server").parent.mkdir()
    missing = parse_servers(json.dumps({"command": str(program)}))[0]
    program.touch(0o755)
    found = parse_servers(json.dumps({"command": written.format(program)}))[0]
    assert (missing.command, found.command) == ((str(program),), (str(program), *arguments))


async def test_a_command_that_was_saved_as_one_string_starts():
    async with McpConnection(McpServer("t", (" ".join(SERVER.command),))) as connection:
        assert len(connection.tools) == 4


def test_secrets_are_taken_out_and_an_unset_variable_is_named():
    entry = {
        "command": "x",
        "args": ["--token", "t0p", "postgres://me:pw@db/x"],
        "env": {"API_KEY": "k3y", "DIR": "${input:dir}"},
    }
    hidden, secrets = parse_servers(json.dumps(entry))[0].without_secrets()
    assert sorted(secrets.values()) == ["k3y", "pw", "t0p"] and "k3y" not in repr(hidden)
    with pytest.raises(ConfigError, match="input:dir"):
        hidden.expanded(secrets)


def test_a_disabled_server_with_an_env_file_does_not_refuse_the_others():
    servers = {"a": {"command": "a"}, "b": {"command": "b", "envFile": ".env", "disabled": True}}
    assert [s.enabled for s in parse_servers(json.dumps({"servers": servers}))] == [True, False]


async def test_closing_does_not_wait_for_a_list_that_never_comes():
    async with McpConnection(McpServer("t", (*SERVER.command, "--mute"))) as connection:
        await connection.tools[2].handler(ToolContext())
        await until(lambda: "not answering" in connection.log)
        closing = asyncio.create_task(connection.aclose())
        await until(closing.done)
    await until(lambda: not children_with("--mute"))


async def test_closing_does_not_wait_for_a_remote_server_that_never_says_goodbye():
    def serve(exchange):
        if exchange.command == "DELETE":
            return exchange.wait(threading.Event())
        reply = exchange.content and next(mcp_server.answers(json.loads(exchange.content)), None)
        return Raw(200, {"jsonrpc": "2.0", **reply}, {"mcp-session-id": "s"}) if reply else Raw(202)

    with Web({"/mcp": serve}) as web:
        async with McpConnection(McpServer("t", url=f"{web.url}/mcp")) as connection:
            closing = asyncio.create_task(connection.aclose())
            await until(closing.done)


@pytest.mark.parametrize(
    ("name", "title", "server"),
    [
        ("time__get_current_time", "Get current time", "Time"),
        ("my-notes__listOpenItems", "List open items", "My notes"),
        ("shell", "Run a command", ""),
        ("_", "_", ""),
    ],
)
def test_a_tool_has_a_plain_title(name, title, server):
    assert (title_of(name), server_of(name)) == (title, server)
