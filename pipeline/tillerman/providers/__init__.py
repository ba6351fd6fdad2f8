"""Models, and the wire dialects that reach them."""
