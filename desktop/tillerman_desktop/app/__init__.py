"""Start-up, the main window and its wiring. Only this package knows which chat is in front."""

import builtins

import PySide6.QtCore  # noqa: F401

# PySide's import hook reads and keeps the source of every later module, in search of
# `from __feature__ import`, which nothing here uses. That is a tenth of the launch.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
