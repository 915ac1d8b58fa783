"""Sharing a study's jobs among the cores, or the nodes of a cluster."""
