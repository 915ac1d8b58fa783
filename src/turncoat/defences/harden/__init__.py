"""Training a team against a growing population of insiders."""
