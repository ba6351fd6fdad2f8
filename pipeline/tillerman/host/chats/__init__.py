"""All that a chat does, for the window and the command line alike."""
