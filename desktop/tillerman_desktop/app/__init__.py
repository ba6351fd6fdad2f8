"""Start-up, the main window and its wiring. Only this package knows which chat is in front."""
