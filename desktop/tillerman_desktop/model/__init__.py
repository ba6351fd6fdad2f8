"""The state that the window shows. There are no widgets here."""
