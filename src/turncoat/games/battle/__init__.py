"""SMAC's StarCraft II battles, simulated in JAX. `units`, `maps` and `layout` do not import JAX."""
