"""The tools that run programs, and their confinement."""
