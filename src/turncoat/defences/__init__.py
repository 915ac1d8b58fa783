"""Noticing an attack, and naming who is behind it."""
