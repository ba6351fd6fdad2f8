"""A chat as a list of rows, of which only those in view have widgets."""
