"""Leading the `small` model, which cannot be left alone with the tools.

The model picks one action, the app finds the file, and the model fills in one argument at a time
under a grammar. The app only vetoes. It has no rule or list about what the user's words mean.
"""
