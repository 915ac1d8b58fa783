"""Labelled markets, and how well the checks do on them."""
