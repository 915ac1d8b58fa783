"""Watching a team play: models of honest conduct, running statistics, alarms, blame and the response."""
