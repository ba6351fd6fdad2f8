"""The log file, which receives unexpected exceptions."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path


class _LogFile(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """Ignore the error: a log that cannot be written is no reason for a traceback."""


def log_to(path: Path) -> logging.Handler:
    handler = _LogFile(path, maxBytes=1_000_000, backupCount=2, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("tillerman.agent").setLevel(logging.INFO)
    # The SDK logs whole messages of a server, which may hold secrets. Each has its own log.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    return handler
