import asyncio
import atexit
import compileall
import gc
import inspect
import logging
import os
import runpy
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import keyring
import pytest
from hypothesis import settings
from keyring.backend import KeyringBackend
from keyring.backends import fail
from keyring.errors import KeyringLocked

from tests.support import small_shell
from tests.support.display import virtual_display
from tests.support.folders import Worker
from tests.support.server import Server
from tests.support.systems import HAS_LINKS, IS_WINDOWS
from tillerman import Config, HttpProvider, Pipeline
from tillerman.host.app_paths import AppPaths
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.providers.local import catalogue
from tillerman.providers.local.download import default_hub
from tillerman.providers.local.models import LocalModels
from tillerman.providers.search import reach
from tillerman.providers.vendors import VENDORS
from tillerman.store.app_store import AppStore
from tillerman.system.libreoffice import find_libreoffice

ROOT = Path(__file__).parent.parent
HUB = default_hub()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

REAL_MODELS = {"tiny", "small", "embed"}
"""The fixtures that download and load a model. A test that uses one is slow."""
REAL_MODEL_NAMES = ("test_the_real_engine", "test_the_real_model")
"""How the names of tests begin that load a model without those fixtures."""
SLOW_FILES = {
    "desktop/test_results.py",
    "end_to_end/test_bootstrap.py",
    "end_to_end/test_install.py",
    "end_to_end/test_released_output.py",
    "pipeline/test_readers.py",
    "pipeline/test_recordings.py",
    "pipeline/test_sweeps.py",
}
"""Every test of these is slow: they build environments, or go through many cases in one."""
SAMPLED = (
    "desktop/",
    "end_to_end/",
    "pipeline/test_comparing.py",
    "pipeline/test_confinement.py",
    "pipeline/test_copies.py",
    "pipeline/test_dialects.py",
    "pipeline/test_figures.py",
    "pipeline/test_images.py",
    "pipeline/test_index.py",
    "pipeline/test_instructions.py",
    "pipeline/test_last_copy.py",
    "pipeline/test_library.py",
    "pipeline/test_local.py",
    "pipeline/test_losses.py",
    "pipeline/test_mcp",
    "pipeline/test_modes.py",
    "pipeline/test_refusals.py",
    "pipeline/test_search_files.py",
    "pipeline/test_secrets.py",
    "pipeline/test_skills.py",
    "pipeline/test_sources.py",
    "pipeline/test_stand_in.py",
    "pipeline/test_text_calls.py",
    "pipeline/test_undo",
    "pipeline/test_writers.py",
)
"""These open windows, start processes or try many inputs. All but each file's first are slow."""


def pytest_configure(config):
    """Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile anew."""
    if not hasattr(config, "workerinput"):
        for package in ("pipeline", "desktop"):
            compileall.compile_dir(ROOT / package, quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow tests, before `-m` chooses by the marks."""
    files_with_a_quick_test = set()
    for item in items:
        file = item.path.relative_to(ROOT / "tests").as_posix()
        is_past_sample = file.startswith(SAMPLED) and file in files_with_a_quick_test
        uses_fixture = not REAL_MODELS.isdisjoint(item.fixturenames)
        loads_model = uses_fixture or item.name.startswith(REAL_MODEL_NAMES)
        if file in SLOW_FILES or is_past_sample or loads_model:
            item.add_marker(pytest.mark.slow)
        if not item.get_closest_marker("slow"):
            files_with_a_quick_test.add(file)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test, on Qt's loop if it has a window. Loop errors and leaked tasks fail it."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    given, errors = pyfuncitem.funcargs, []

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
        async with given["closing"]:
            if "ui" in given:
                await given["ui"].open()
            await pyfuncitem.obj(
                **{name: given[name] for name in inspect.signature(pyfuncitem.obj).parameters}
            )
        gc.collect(1)
        await asyncio.sleep(0.002)
        # asyncio closes dropped async generators in tasks of its own, and httpx2 nests several.
        # That takes turns of the loop, which a busy machine does not fit into the time above.
        for _ in range(30):
            await asyncio.sleep(0)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    if "qt_loop" in given:
        asyncio.set_event_loop(given["qt_loop"])
        given["qt_loop"].run_until_complete(main())
    else:
        asyncio.run(main())
    assert not errors
    return True


@pytest.fixture(autouse=True)
def closing():
    """What is to be closed on the test's own loop."""
    return AsyncExitStack()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, caplog):
    """No test can reach the developer's settings, keys or keyring, nor the app the hub."""
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TILLERMAN_HOME", str(folder := tmp_path / "home"))
    monkeypatch.setenv("HF_ENDPOINT", "nowhere://hub")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    keyring.set_keyring(fail.Keyring())
    folder.mkdir()
    yield folder
    errors = [
        r
        for r in caplog.get_records("call")
        if r.levelno >= logging.ERROR and r.name == "tillerman"
    ]
    assert not errors, logging.Formatter().format(errors[0])


@pytest.fixture(autouse=IS_WINDOWS)
def played_shell(monkeypatch):
    """Has small_shell.py take PowerShell's place in the `shell` tool."""
    commands = []

    def shell_command(command):
        commands.append(command)
        return small_shell.shell_command(command)

    played = SimpleNamespace(shell_command=shell_command)
    monkeypatch.setattr("tillerman.tools.commands.shell.platforms", played)
    yield
    unknown = [each for each in commands if not small_shell.is_known(each)]
    assert not unknown, "Simplify the command, or give the test the mark `bash`."


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def server():
    with Server() as made:
        yield made
    assert not made.rejected


@pytest.fixture
def searching_server(monkeypatch):
    """Has `server` pass for the vendors that have a web search of their own."""
    monkeypatch.setattr(reach, "HOSTS", dict.fromkeys(reach.HOSTS, "127.0.0.1"))


@pytest.fixture
def proxies(monkeypatch):
    """Sets the proxy variables that it is given, in place of the machine's."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda **variables: [monkeypatch.setenv(*each) for each in variables.items()]


@pytest.fixture
def hosted(server, provider, proxies):
    """Makes a provider at its vendor's own host, which a proxy variable leads to `server`."""
    proxies(all_proxy=server.url)

    def make(kind, model="m", base_url=None, **options):
        address = base_url or VENDORS[kind].base_url.replace("https:", "http:")
        return provider(kind, model, base_url=address, **options)

    return make


@pytest.fixture
def store(home, closing):
    closing.push_async_callback((made := AppStore(home / "conversations.db")).aclose)
    return made


@pytest.fixture
def provider(server, closing):
    def make(kind="openai", model="m", **options):
        closing.push_async_callback(
            (made := HttpProvider(kind, model, **{"base_url": server.url} | options)).aclose
        )
        return made

    return make


@pytest.fixture
def pipeline(provider, store):
    def make(*tools, kind="openai", options=None, **limits):
        config = Config(**{"retry_delay": 0.001} | limits)
        return Pipeline(provider(kind, options=options), tools=tools, store=store, config=config)

    return make


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := ROOT.parent / "shared" / "data").is_dir():
        assert not os.environ.get("CI"), f"{folder} is missing"
        pytest.skip("The shared test data is not beside the checkout.")
    return folder


@pytest.fixture(scope="session")
def soffice():
    """The path of LibreOffice's program. Give each run of it a profile of its own."""
    program = find_libreoffice()
    if not program:
        assert IS_WINDOWS or not os.environ.get("CI"), "LibreOffice is missing"
        pytest.skip("LibreOffice is not installed.")
    return program


@pytest.fixture(scope="session")
def judge(shared_data):
    """The module that counts what an Office file holds, and shares no code with ours."""
    path = shared_data.parent / "tools" / "office_inventory.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


def fetch_model(name):
    """A real model, downloaded once for each checkout."""
    from filelock import FileLock

    models, model = LocalModels(ROOT / ".cache" / "models"), catalogue.find(name)
    models.hub = HUB
    with FileLock(ROOT / ".cache" / f"{name}.lock"):
        asyncio.run(models.fetch(model))
    return models.path(model)


def link_model(home, name):
    (home / "models").mkdir(exist_ok=True)
    place = os.symlink if HAS_LINKS else shutil.copyfile
    place(fetch_model(name), home / "models" / f"{name}.gguf")


@pytest.fixture
def tiny(home):
    link_model(home, "tiny")


@pytest.fixture
def small(home):
    link_model(home, "small")


@pytest.fixture
def embed(home):
    link_model(home, "embed")


@pytest.fixture(scope="session")
def display():
    """It ends with the process, because Qt aborts when its display goes first."""
    os.environ.update((manager := virtual_display()).__enter__())
    atexit.register(manager.__exit__, None, None, None)


@pytest.fixture
def host(home, closing):
    closing.push_async_callback((made := Host(AppPaths(home, home), Launch())).aclose)
    return made


@pytest.fixture
def worker(host, server, closing):
    """Not yet open on a folder."""
    closing.push_async_callback((made := Worker(host, server)).chat.stop_everything)
    return made


class Vault(dict, KeyringBackend):
    """A keyring in memory."""

    priority, locked = 1, False

    def get_password(self, service, name):
        if self.locked:
            raise KeyringLocked
        return self.get(name)

    def set_password(self, service, name, password):
        self[name] = password

    def delete_password(self, service, name):
        del self[name]


@pytest.fixture
def vault(home):
    keyring.set_keyring(made := Vault())
    return made
