"""YAML to agents and workflows."""
