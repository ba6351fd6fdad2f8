"""The client side of the Model Context Protocol, through the official SDK."""
