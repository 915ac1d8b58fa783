"""Learning from known cases. Nothing outside this package reads a label."""
