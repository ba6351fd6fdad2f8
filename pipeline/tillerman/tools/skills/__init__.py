"""Agent Skills: folders of instructions that the user or the model loads when they are needed."""
