"""What agents and workflows share: the journal, the trace, and how a run ends."""
