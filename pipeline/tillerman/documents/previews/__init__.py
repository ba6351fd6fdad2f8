"""What a person is shown of a file: its cells, its text, and where a passage stands in it."""
