"""The panel in which changed files are read, kept or taken back."""
