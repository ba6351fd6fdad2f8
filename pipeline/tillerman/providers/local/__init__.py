"""The built-in model: which there are, fetching one, and running it."""
