"""Agents and workflows, all on the one loop."""
