"""Icons, themes, the model catalogue and example agents."""
