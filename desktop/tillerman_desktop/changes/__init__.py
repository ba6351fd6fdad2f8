"""Showing how one file has changed, or is about to: `ChangeView`."""

from tillerman_desktop.changes.view import ChangeView

__all__ = ["ChangeView"]
