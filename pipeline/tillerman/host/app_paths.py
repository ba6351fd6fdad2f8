"""The paths of the app's settings and data."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class AppPaths:
    config: Path
    data: Path
    home: Path | None = None
    """The user's home, where other clients keep skills."""

    @classmethod
    def usual(cls) -> "AppPaths":
        if home := os.environ.get("TILLERMAN_HOME"):
            folder = Path(home).expanduser().absolute()
            return cls(folder, folder, Path.home())
        import platformdirs

        found = platformdirs.PlatformDirs("tillerman", appauthor=False)
        return cls(found.user_config_path, found.user_data_path, Path.home())

    @property
    def off_limits(self) -> tuple[Path, Path]:
        """The app's own folders, which no tool may reach."""
        return self.config, self.data

    @property
    def settings(self) -> Path:
        return self.config / "settings.toml"

    @property
    def agents(self) -> Path:
        return self.config / "agents"

    @property
    def skills(self) -> Path:
        return self.config / "skills"

    @property
    def indexes(self) -> Path:
        return self.data / "indexes"

    @property
    def window(self) -> Path:
        return self.config / "window.json"

    @property
    def database(self) -> Path:
        return self.data / "conversations.db"

    @property
    def models(self) -> Path:
        return self.data / "models"

    @property
    def log(self) -> Path:
        return self.data / "tillerman.log"
