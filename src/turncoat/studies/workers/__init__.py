"""Sharing a study's jobs among the cores."""
