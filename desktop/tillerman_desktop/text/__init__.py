"""From Markdown to laid-out text, in fragments of bounded size."""
