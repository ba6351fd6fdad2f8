"""What every part of the window is built from. Nothing here knows about chats."""
