"""Attacks on a trained team, each built as a game around the team's own."""
