import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.command import flags, run, started
from tests.support.script import Say, call
from tests.support.waiting import alive, until

STUBBORN = """trap '' TERM
(setsid bash -c 'echo $$ >>pids; exec sleep 300' &)
sleep 300 & echo $! >>pids; echo $$ >>pids; wait"""


async def test_typing_at_once_is_sent_and_quitting_mid_reply_keeps_it(server, desktop):
    server.script(Say("Half of it", hold_at=2))
    async with started(*flags(server), env=desktop.env) as process:
        await desktop.send("Hello")
        await until(lambda: server.requests, 30)
        await until(lambda: "Half of" in run("show", "--session", "s").out, 30)
        await desktop.stop_and_quit()
        assert process.wait(30) == 0 and process.stderr.read() == b""
    assert server.requests[0].last == "Hello" and await until(lambda: server.requests[0].hung_up)


@pytest.mark.parametrize("how", ["stop", "quit", "terminate", "kill"])
async def test_no_process_outlives_its_owner(server, desktop, workspace, how):
    (pids := workspace / "pids").touch()
    (config := workspace / "mcp.json").write_text(
        json.dumps({"command": "bash", "args": ["-c", STUBBORN], "cwd": str(workspace.parent)})
    )
    # A confined command has process ids of its own. test_confinement.py follows those.
    server.script(call("shell", command=STUBBORN, unconfined=True))
    async with started(
        *flags(server),
        "--workspace",
        workspace,
        "--allow",
        "shell",
        "--mcp-config",
        config,
        env=desktop.env,
    ) as process:
        await desktop.send("Go")
        await until(lambda: len(pids.read_text().split()) == 3, 60)
        doomed = list(map(int, pids.read_text().split()))
        if how != "stop":
            doomed += [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        assert alive(*doomed) == doomed
        if how == "quit":
            await desktop.stop_and_quit()
        elif how == "stop":
            desktop.press("Escape")
        else:
            process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
        await until(lambda: not alive(*doomed))
        assert (
            process.poll() is None
            if how == "stop"
            else process.wait(30) == (-signal.SIGKILL if how == "kill" else 0)
        )


async def test_a_key_goes_into_a_real_secret_service_and_no_file(server, desktop, home, tmp_path):
    server.key, env = (
        "sk-a-very-secret-key",
        desktop.env
        | {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)},
    )
    env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.SecretService.Keyring"
    script = f"""printf pass | gnome-keyring-daemon --unlock --components=secrets >/dev/null
        "{sys.executable}" -m tests.support.save_key {server.url} {server.key} &&
        "{sys.executable}" -m tillerman_desktop ask Hi"""
    async with started(
        "--", "bash", "-c", script, program="dbus-run-session", env=env, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.readline() == b"Fine.\n"
    assert list(tmp_path.glob("keyrings/*.keyring")) and (home / "settings.toml").exists()
    assert not [
        path
        for path in tmp_path.rglob("*")
        if path.is_file() and server.key.encode() in path.read_bytes()
    ]


def test_nothing_slow_is_loaded_before_the_first_paint(desktop):
    code = """if True:
        import os, sys
        from tillerman_desktop import main
        from tillerman_desktop.app import window
        window.MainWindow.paintEvent = lambda *_: (print(*sys.modules, flush=True), os._exit(0))
        main.main()"""
    loaded = set(run("-c", code, program=sys.executable, env=desktop.env).out.split())
    assert "PySide6.QtWidgets" in loaded
    assert not loaded & {
        "httpx2",
        "peewee",
        "keyring",
        "mcp",
        "markdown_it",
        "pygments",
        "ziamath",
        "jsonschema",
        "genai_prices",
        "pydantic",
    }


async def test_an_unexpected_exception_is_logged_and_the_window_lives(server, desktop, home):
    code = """if True:
        from tillerman_desktop import main
        from tillerman_desktop.app import window
        window.MainWindow.toggle_sidebar = lambda _: 1 / 0
        main.main()"""
    async with started("-c", code, *flags(server), program=sys.executable, env=desktop.env):
        await desktop.send("One")
        await until(lambda: server.requests, 30)
        desktop.press("ctrl+b")
        await until(
            lambda: (
                (log := home / "tillerman.log").exists() and "ZeroDivisionError" in log.read_text()
            )
        )
        await desktop.send("Two")
        await until(lambda: len(server.requests) == 2)


def test_without_a_display_it_says_what_works():
    env = {
        name: value
        for name, value in os.environ.items()
        if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"
    }
    assert (done := run(env=env)).returncode == 2 and "tillerman ask" in done.err


async def test_quitting_ends_the_process_even_if_the_clean_up_hangs(server, desktop, home):
    code = """if True:
        import asyncio
        from tillerman.host import host, shutdown
        from tillerman_desktop import main
        host.Host.aclose, shutdown.SECONDS = lambda _: asyncio.Future(), 1
        main.main()"""
    async with started("-c", code, *flags(server), program=sys.executable, env=desktop.env) as app:
        await desktop.send("One")
        await until(lambda: server.requests, 30)
        app.terminate()
        await until(lambda: app.poll() == 0)
    assert "forced" in (home / "tillerman.log").read_text()
