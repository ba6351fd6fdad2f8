"""The parts of MCP beyond tools, and coming back after a loss."""

import asyncio
import socket
import sys

import pytest

from tests.support.mcp_server import Sessions
from tests.support.mcp_shop import INSTRUCTIONS, TRANSPORTS, free_port, shop
from tests.support.script import Raw, call
from tests.support.socks import socks_proxy
from tests.support.waiting import children_with, until
from tests.support.web import Web
from tillerman import Image, McpConnection, McpServer, Text, Tool, ToolContext, ToolError
from tillerman.system import validation
from tillerman.tools.mcp import connection as connecting
from tillerman.tools.mcp.offers import fetch_offer, list_offers

ORDER = {"name": "A guest", "tea": "green"}


def yes(_):
    return True


async def use(connection, name, **arguments):
    tool = next(each for each in connection.tools if each.name.endswith(name))
    return await tool.handler(ToolContext(), **arguments)


def remote(web):
    return McpConnection(McpServer("t", url=f"{web.url}/mcp"))


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_instructions_links_forms_resources_and_prompts(server, pipeline, transport):
    async with shop(transport) as config, McpConnection(config) as connection:
        asked, agent = [], pipeline(*connection.tools, tool_timeout=2, timeout=5)

        async def elicit(request):
            asked.append(request)
            await asyncio.sleep(2.2)  # The user's time counts against no limit.
            return ORDER

        read = call("shop__read_resource", uri="shop://menu")
        server.script(call("shop__link"), read, call("shop__order"), call("shop__client"))
        await agent.run("Go", approve=yes, elicit=elicit)
        link, menu, order, client = server.requests[-1].results
        assert server.requests[0].system.count(INSTRUCTIONS) == 1 and client == "Tillerman"
        assert "shop://menu" in link and "shop__read_resource" in link and "Green tea" in menu
        assert "A guest" in order and (asked[0].server, asked[0].message) == (
            "shop",
            "What will it be?",
        )

        server.script(call("shop__order"))
        events = [event async for event in agent.start("Again", approve=yes)]
        assert server.requests[-1].last == "decline"
        assert any(e.type == "notice" and "shop asked for input" in e.text for e in events)

        offers = {each.title: each for each in await list_offers(connection, "resources")}
        (sign,) = await fetch_offer(connection, offers["Sign"], {})
        (tea,) = await fetch_offer(connection, offers["Tea"], {"kind": "oo long"})
        assert isinstance(sign, Image) and tea.text == "All about oo long tea."
        (prompt,) = await list_offers(connection, "prompts")
        assert [each.is_required for each in prompt.arguments] == [True, False]
        said = await fetch_offer(connection, prompt, {"tea": "sencha"})
        assert said == [Text("Review sencha in a calm mood.")]
        assert "shop://tea/{kind}" in (await use(connection, "read_resource")).text


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_stop_withdraws_a_form(server, pipeline, transport):
    async with shop(transport) as config, McpConnection(config) as connection:
        answer = asyncio.Future()

        async def elicit(_):
            handle.stop()
            return await answer

        server.script(call("shop__order"))
        handle = pipeline(*connection.tools).start("Go", approve=yes, elicit=elicit)
        assert (await handle).status == "cancelled" and await until(answer.cancelled)
        assert (await use(connection, "client")).text == "Tillerman"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_server_comes_back_and_a_call_that_may_have_run_is_not_sent_again(
    transport, tmp_path, closing
):
    async with shop(transport, port := free_port()) as config:
        connection = await closing.enter_async_context(McpConnection(config))
        with pytest.raises(ToolError, match="unknown whether this call ran"):
            await use(connection, "crash", trace=str(tmp_path / "trace"))
    await until(lambda: connection.status == "reconnecting")
    waiting = asyncio.create_task(use(connection, "client"))
    async with shop(transport, port):
        assert (await waiting).text == "Tillerman" and connection.status == "ready"
        assert (tmp_path / "trace").read_text() == "ran"
        if transport != "sse":  # The SDK's server announces it only in the newer protocol.
            await use(connection, "grow")
            await until(lambda: any(tool.name == "shop__grown" for tool in connection.tools))


@pytest.mark.parametrize("transport", TRANSPORTS[1:])
async def test_an_idle_server_that_is_down_says_so_and_is_tried_again(
    transport, closing, monkeypatch
):
    monkeypatch.setattr(connecting, "RETRY_SECONDS", (0.01,))
    monkeypatch.setattr(connecting, "LATER_RETRY_SECONDS", 0.1)
    async with shop(transport, port := free_port()) as config:
        connection = await closing.enter_async_context(McpConnection(config))
    await until(lambda: connection.status == "failed")
    assert "cannot be reached" in connection.error and not connection.tools
    async with shop(transport, port):
        await until(lambda: connection.tools)
        assert not connection.error


@pytest.mark.parametrize("status", [404, 400])
async def test_a_call_to_a_forgotten_session_runs_once_in_a_new_one(status):
    with Sessions(status) as web:
        async with remote(web) as connection:
            for count in range(1, 9):
                web.sessions.clear()
                assert (await use(connection, "picture")).images and len(web.calls) == count


async def test_a_dropped_call_is_not_sent_again_and_the_session_stays():
    with Sessions(tools_call=lambda e: e.connection.shutdown(socket.SHUT_RDWR)) as web:
        async with remote(web) as connection:
            with pytest.raises(ToolError, match="not sent again"):
                await use(connection, "grow")
            web.results.clear()
            assert (await use(connection, "picture")).images
            assert (web.calls, len(web.sessions)) == (["grow", "picture"], 1)


async def test_a_server_that_keeps_crashing_fails_with_its_last_words(monkeypatch, tmp_path):
    monkeypatch.setattr(connecting, "RETRY_SECONDS", (0.01, 0.01))
    code = (
        f"import runpy, sys; starts = open({str(tmp_path / 'starts')!r}, 'a', 1)\n"
        "if starts.tell(): print('x', file=starts); sys.exit('Broken')\n"
        "print('x', file=starts); runpy.run_module('tests.support.mcp_server', None, '__main__')"
    )
    async with McpConnection(McpServer("t", (sys.executable, "-c", code))) as connection:
        picture = connection.tools[0]
        with pytest.raises(ToolError):
            await use(connection, "die")
        with pytest.raises(ToolError, match=r"not running.*Broken"):
            await picture.handler(ToolContext())
        assert not connection.tools and (tmp_path / "starts").read_text() == "x\n" * 3


@pytest.mark.parametrize(
    ("capabilities", "tools"),
    [({"prompts": {}}, []), ({"resources": {}}, ["t__read_resource"]), ({}, [])],
)
async def test_a_server_with_no_tools_starts(capabilities, tools):
    listed = {"result": {"resources": [{"uri": "t://a", "name": "a"}]}}
    refusal = {"error": {"code": -32601, "message": "No"}}
    with Sessions(capabilities=capabilities, tools_list=refusal, resources_list=listed) as web:
        async with remote(web) as connection:
            assert [tool.name for tool in connection.tools] == tools


@pytest.mark.parametrize(("answer", "calls"), [({}, 2), (None, 1)])
async def test_a_call_that_needs_a_web_page_first_waits_for_the_visit(
    server, pipeline, answer, calls
):
    page = {"mode": "url", "message": "Sign in", "url": "https://a.example", "elicitationId": "1"}
    error = {"error": {"code": -32042, "message": "Visit", "data": {"elicitations": [page]}}}

    async def elicit(request):
        asked.append(request.url)
        web.results.clear()
        return answer

    asked = []
    with Sessions(tools_call=error) as web:
        async with remote(web) as connection:
            server.script(call("t__picture"))
            await pipeline(*connection.tools).run("Go", approve=yes, elicit=elicit)
    assert asked == ["https://a.example", ""][:calls] and len(web.calls) == calls
    assert server.requests[-1].images == calls - 1


@pytest.mark.parametrize(("status", "words"), [(404, "address"), (401, "key or sign-in")])
async def test_a_refusing_address_is_explained(status, words):
    with Web({"/mcp": Raw(status)}) as web, pytest.raises(ToolError, match=f"{status}.*{words}"):
        await remote(web).__aenter__()


async def test_a_server_is_reached_through_the_proxy(proxies):
    with Sessions() as web, socks_proxy(web.port) as proxy:
        proxies(ALL_PROXY=f"socks://127.0.0.1:{proxy.port}/", NO_PROXY="localhost,::1,[::1]")
        async with McpConnection(McpServer("t", url="http://tools.invalid/mcp")) as connection:
            assert (await use(connection, "picture")).images
    assert set(proxy.hosts) == {"tools.invalid"}


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}


@pytest.mark.parametrize(
    "schema",
    [
        {"patternProperties": {"^([a-z]+_?)+$": {}}},
        {"$defs": DOUBLING | {"d60": {}}, "$ref": "#/$defs/d0"},
    ],
)
async def test_no_schema_holds_up_a_run(server, pipeline, monkeypatch, schema):
    def checkers():
        return children_with(validation.__name__)

    tool = Tool("t", "", {"type": "object", **schema}, pytest.fail, source="mcp:t")
    server.script(*[call("t", **{"a" * 40 + "!": 1})] * 2)
    handle = pipeline(tool).start("Go")
    await until(checkers)
    handle.stop()
    assert (await handle).status == "cancelled" and not checkers()
    monkeypatch.setattr(validation, "CHECK_SECONDS", 0.5)
    assert (await pipeline(tool).run("Go")).status == "completed"
    assert "took more than 0.5 s, so nothing was run" in server.requests[-1].last


async def test_a_servers_patterns_and_references_still_count(server, pipeline):
    schema = {"type": "object", "patternProperties": {"^n": {"$ref": "#/$defs/n"}}}
    schema["$defs"] = {"n": {"type": "integer"}}
    server.script(call("t", n1="x"), call("t", n1=1))
    await pipeline(Tool("t", "", schema, lambda n1: "Ran.", source="mcp:t")).run("Go")
    wrong, right = server.requests[-1].results
    assert "n1: 'x' is not of type 'integer'" in wrong and right == "Ran."
