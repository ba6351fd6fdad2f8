"""The readers of each kind of file. They run in a child process."""
