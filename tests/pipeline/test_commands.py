"""What the shell and Python offer a model, and what their results tell it."""

import asyncio
import io
import venv
import zipfile

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support import pdfs
from tests.support.command import flags, started
from tests.support.folders import fill
from tests.support.script import Raw, call
from tests.support.systems import confined
from tests.support.waiting import alive, until
from tests.support.web import Web
from tillerman import Scope
from tillerman.documents.readers import ocr
from tillerman.system.platforms import CAN_CONFINE

READING = """
from tillerman_files import read_text
def tried(path):
    try:
        return read_text(path)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""
PARENT_OF_AN_ORPHAN = """
import os, subprocess, sys, time
middle = '''
import subprocess, sys
sleeper = [sys.executable, "-c", "import time; time.sleep(300)"]
with open("new", "w") as file:
    print(subprocess.Popen(sleeper, start_new_session=True).pid, file=file)
'''
subprocess.run([sys.executable, "-c", middle])
os.rename("new", "orphan")
time.sleep(300)
"""


def invoice(number):
    return pdfs.pdf(pdfs.text(50, 700, f"Invoice {number}"))


@confined
async def test_the_shell_has_the_tools_python_unless_the_folder_has_one(worker, workspace):
    await worker.open(workspace, "auto")
    asking = "-c 'import sys; print(sys.prefix)'"
    own = await worker.call("python", code="import defusedxml, sys; print(sys.prefix)")
    assert await worker.shell(f"python {asking}; python3 {asking}") == own * 2
    assert await worker.shell(f"python {asking}", unconfined=True) == own
    venv.create(workspace / ".venv", symlinks=True)
    fill(workspace, {"a.pdf": invoice(1)})
    reading = "-c \"import tillerman_files as t; print(t.read_text('a.pdf'))\""
    result = await worker.shell(f"python {asking}; python {reading}")
    assert result.startswith(f"{workspace}/.venv\n") and "Invoice 1" in result
    assert ".venv/bin/planted" in await worker.shell("cp /bin/echo .venv/bin/planted")
    assert "command not found" in await worker.shell("planted", unconfined=True)


async def test_a_script_reads_as_read_file_does_with_one_child_and_no_secret(worker, workspace):
    fill(workspace, {f"{number}.pdf": invoice(number) for number in range(20)})
    fill(workspace, {"bad.pdf": b"%PDF-1.4 cut", ".env": "PASSWORD=hidden", "a.txt": "caf\xe9"})
    with zipfile.ZipFile(workspace / "all.zip", "w") as archive:
        archive.writestr("in/x.pdf", invoice(77))
    await worker.open(workspace, "auto")
    code = f"""{READING}
import psutil
consoles = set(psutil.Process().children())
print(read_text("3.pdf"))
children = [each for each in psutil.Process().children() if each not in consoles]
print(*map(tried, ["bad.pdf", ".env", "none.pdf", "a.txt", "all.zip/in/x.pdf"]), sep="\\n")
print(all(f"Invoice {{n}}" in read_text(f"{{n}}.pdf") for n in range(20)), end=" ")
print(len(children), {{*children, *consoles}} == set(psutil.Process().children()))
children[0].kill()
print(tried("4.pdf"), tried("5.pdf"))
"""
    result = (await worker.call("python", code=code)).replace("\r\n", "\n")
    assert result.startswith(await worker.call("read_file", path="3.pdf"))
    for said in ("UnreadableError: bad.pdf is damaged", "FileNotFoundError"):
        assert said in result
    assert "café" in result and "Invoice 77" in result and "True 1 True" in result
    assert "UnreadableError: 4.pdf" in result and "Invoice 5" in result
    if CAN_CONFINE:  # Elsewhere the user approves a script that can open any file.
        assert "PermissionError" in result
        assert "=hidden" not in result and ".env may hold secrets" in result


@pytest.mark.slow
@pytest.mark.skipif(not ocr.is_installed(), reason="OCR is not installed.")
async def test_a_script_reads_a_scan(worker, workspace):
    picture = Image.new("RGB", (800, 400), "white")
    ImageDraw.Draw(picture).text((40, 40), "Total 4821", "black", ImageFont.load_default(48))
    picture.save(workspace / "scan.png")
    await worker.open(workspace, "auto")
    result = await worker.call("python", code=f"{READING}read_text('scan.png')")
    assert "4821" in result and ocr.MARK in result


async def test_a_script_runs_in_the_background_and_its_changes_are_told(worker, workspace):
    await worker.open(workspace, "auto")
    await worker.host.settings.change(["tools", "shell", "policy"], "deny")
    start = "import os, tempfile, time\ngo = os.path.join(tempfile.gettempdir(), 'go')\n"
    code = f"{start}while not os.path.exists(go): time.sleep(0.02)\nopen('made.txt', 'w').close()"
    assert "Still running" in await worker.call("python", code=code, background=True)
    told = await worker.call("python", code=f"{start}open(go, 'w').close()")
    told += await worker.call("check_command", number=1, wait=30)
    assert "Ended with exit code 0" in told
    await worker.call("python", code="pass")  # Its scan ends after the job's last one.
    told += await worker.call("check_command", number=1)
    assert told.count("[In the folder: created made.txt.]") == 1


@confined
async def test_read_file_reads_the_chats_tmp_and_nothing_by_way_of_it(worker, workspace, tmp_path):
    fill(tmp_path, {"outside.txt": "hidden"})
    Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
    fill(workspace, {"a.png": picture.getvalue()})
    await worker.open(workspace, "auto")
    await worker.shell(f"echo hi > /tmp/a; cp a.png /tmp; ln -s {tmp_path}/outside.txt /tmp/link")
    assert await worker.call("read_file", path="/tmp/a") == "hi\n"
    assert "is an image" in await worker.call("read_file", path="/tmp/a.png")
    assert "There is no file /tmp/b" in await worker.call("read_file", path="/tmp/b")
    for path in ("/tmp/link", "/tmp/../mask", f"{tmp_path}/outside.txt"):
        assert "outside the workspace" in await worker.call("read_file", path=path)


async def test_without_confinement_the_chat_has_a_temporary_folder_too(worker, workspace):
    worker.host.sandbox.problem = "Commands cannot be confined on this system."
    await worker.open(workspace)
    code = "import os, pathlib\npath = pathlib.Path(os.environ['TEMP'], 'a')\n"
    code += "path.write_bytes(b'hi\\n')\nprint(path, end='')"
    path = await worker.call("python", code=code)
    assert await worker.call("read_file", path=path) == "hi\n"


async def test_a_result_ends_with_a_bounded_list_of_changes(worker, workspace):
    fill(workspace, {"a": "one", "b": "two", "c": "three"})
    await worker.open(workspace, "auto")
    result = await worker.shell("echo x >> a; mkdir -p d/e f; mv b d/e; rm c; echo n > new; exit 1")
    changes = "created f/, new; changed a; moved b → d/e/b; deleted c"
    assert result == f"[Exit code 1]\n[In the folder: {changes}.]"
    result = await worker.shell("touch " + " ".join(f"many{n}" for n in range(100, 400)))
    assert result.endswith("many109 and 290 more.]") and len(result) < 200
    assert await worker.shell("cat new") == "n\n"


async def test_a_script_has_no_keys_no_input_and_bounded_output(worker, workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    await worker.open(workspace)
    code = "import os, sys\nprint([sys.stdin.read(), os.getenv('OPENAI_API_KEY')], 'é日', end='')"
    assert await worker.call("python", code=code) == "['', None] é日"
    assert "Exit code 3" in await worker.call("python", code="raise SystemExit(3)")
    await worker.call("python", code="print('y' * 3_000_000)")
    messages = await worker.host.store.messages(Scope())
    assert len(messages[-2].results[0].content) < 201_000


async def orphan_in(workspace):
    await until((workspace / "orphan").exists)
    orphan = int((workspace / "orphan").read_text())
    assert alive(orphan)
    return orphan


@pytest.mark.short_wine
async def test_without_confinement_stop_ends_even_an_orphan(worker, workspace):
    worker.host.sandbox.problem = "Commands cannot be confined on this system."
    await worker.open(workspace)
    running = asyncio.create_task(worker.call("python", code=PARENT_OF_AN_ORPHAN))
    orphan = await orphan_in(workspace)
    worker.chat.stop()
    await running
    await until(lambda: not alive(orphan))
    assert list(worker.changes.files) == ["orphan"]


async def test_without_confinement_a_killed_app_leaves_no_orphan(server, workspace):
    request = {"unconfined": True} if CAN_CONFINE else {}
    server.script(call("python", code=PARENT_OF_AN_ORPHAN, **request))
    async with started("ask", "Go", *flags(server), "--workspace", workspace, "--allow", "python"):
        orphan = await orphan_in(workspace)
    await until(lambda: not alive(orphan))


@confined
async def test_a_missing_module_or_file_is_not_blamed_on_the_confinement(worker, workspace):
    await worker.open(workspace, "auto")
    result = await worker.shell("python -c 'import no_such_module'")
    assert "no_such_module was not found" in result and "python-pptx" in result
    result += await worker.call("python", code="open('/tmp/missing.txt')")
    assert "FileNotFoundError" in result and "Confinement" not in result


@confined
async def test_a_named_loopback_address_is_reached_or_the_hint_says_why_not(worker, workspace):
    await worker.open(workspace, "auto")
    with Web({"/": Raw(body="the page")}) as site:
        host = site.url.removeprefix("http://")
        code = f"import urllib.request as u; print(u.urlopen('{site.url}/').read())"
        assert "name them in hosts" in await worker.call("python", code=code)
        refused = await worker.call("python", code=code, hosts=[host])
        assert "Fetch from private addresses" in refused and "name them in hosts" not in refused
        await worker.host.settings.change(["web", "allow_private"], True)
        assert "the page" in await worker.call("python", code=code, hosts=[host])
        portless = await worker.call("python", code=code, hosts=["127.0.0.1"])
        assert f"{host} was not reached" in portless and "Name it with its port" in portless
        other = await worker.call("python", code=code, hosts=["good.test"])
        assert "no network but HTTP and HTTPS to good.test" in other
