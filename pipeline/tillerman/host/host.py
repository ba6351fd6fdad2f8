"""Everything that the window and the command line have in common."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from tillerman.host.folders import Folders
from tillerman.host.launch import Launch
from tillerman.host.mcp_servers import McpServers
from tillerman.host.providers import Providers
from tillerman.host.secrets import Secrets
from tillerman.host.settings import SettingsFile
from tillerman.host.toolbox import Toolbox
from tillerman.local.models import LocalModels
from tillerman.providers.prices import PriceList
from tillerman.store.app_store import AppStore
from tillerman.threads import in_thread
from tillerman.tools.mcp_config import read_servers


class Host:
    """Making one touches nothing. `changed` is told when a server or a model changes its state."""

    def __init__(
        self, folders: Folders, launch: Launch, changed: Callable[[], object] = lambda: None
    ) -> None:
        self.folders = folders
        self.launch = launch
        self.settings = SettingsFile(folders.settings)
        self.secrets = Secrets()
        self.store = AppStore(folders.database)
        self.local = LocalModels(folders.models, changed)
        prices = PriceList(folders.data / "prices.json")
        self.providers = Providers(self.settings, self.secrets, self.local, prices)
        self.servers = McpServers(self.settings, self.secrets, changed)
        self.toolbox = Toolbox(self.settings, self.secrets, self.servers, self.store, launch.allow)

    async def open(self) -> None:
        """Read the settings, and check the flags against them."""
        await in_thread(self._read)

    def _read(self) -> None:
        self.toolbox.load_plugins()
        self.settings.read()
        if self.launch.mcp_config:
            self.servers.extra = read_servers(Path(self.launch.mcp_config))
        self.toolbox.check_allowed()

    async def aclose(self) -> None:
        await asyncio.gather(self.servers.aclose(), self.local.aclose(), self.providers.aclose())
        await self.store.aclose()
