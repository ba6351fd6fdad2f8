"""Leading a very small model through everyday errands, one narrow question at a time.

Given all tools and a folder, such a model reads files at random and overwrites them. It can fill in
one call, or answer from one passage. So the app finds the file and makes the calls, and checks what
the model fills in against the user's own words. The calls are ordinary ones: approvals, modes and
Undo apply to them.
"""
