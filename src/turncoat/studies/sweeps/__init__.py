"""A grid of attacks: its study file, its plan, the workers that fill it, and its tables."""
