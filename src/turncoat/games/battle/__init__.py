"""SMAC's StarCraft II battles, simulated in JAX.

`units`, `maps`, `formation`, `layout` and `files` do not import JAX.
"""
