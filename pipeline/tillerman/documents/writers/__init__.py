"""The writers of each kind of finished file. They run in a child process."""
