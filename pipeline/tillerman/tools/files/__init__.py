"""The tools that read, search and change the files of a chat's folder."""
