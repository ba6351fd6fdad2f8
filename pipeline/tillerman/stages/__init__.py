"""The four stages: context, provider call, tool loop, response."""
