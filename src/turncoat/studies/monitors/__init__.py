"""Fitting monitors, and using saved ones."""
