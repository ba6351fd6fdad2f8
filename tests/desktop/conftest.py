import pytest

from tests.support.driver import Driver
from tillerman_desktop.application import prepare
from tillerman_desktop.loop import Loop


@pytest.fixture(scope="session")
def qapp_args(display):
    return ["tillerman"]


@pytest.fixture(scope="session")
def qt_loop(qapp):
    prepare(qapp)
    with (loop := Loop(qapp)):
        yield loop


@pytest.fixture
def driver(qt_loop, home, closing):
    """Not yet open, on an empty profile."""
    closing.push_async_callback((made := Driver(home)).close)
    return made


@pytest.fixture
def configured(home, server):
    text = f'model = "test/m"\n[providers.test]\nkind = "vllm"\nbase_url = "{server.url}"\n[limits]\nretry_delay = 0.01\n'
    (home / "settings.toml").write_text(text)


@pytest.fixture
def ui(driver, configured):
    """Open, with the scripted server as its model."""
    return driver
