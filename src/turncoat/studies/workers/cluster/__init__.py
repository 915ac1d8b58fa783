"""Sharing a sweep among the nodes of a Ray cluster, which share no disk."""
