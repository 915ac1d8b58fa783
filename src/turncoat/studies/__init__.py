"""The commands: plans of runs, and carrying them out."""
