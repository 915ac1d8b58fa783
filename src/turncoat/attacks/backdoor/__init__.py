"""BLAST (Yu et al., 2025): one agent is retrained to ruin its team once an opponent performs a trigger."""
