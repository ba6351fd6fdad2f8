"""The window's building blocks: controls, layouts and theme. Nothing here knows about chats."""
