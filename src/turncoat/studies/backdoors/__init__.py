"""`backdoor`: planting one, and scoring a team under a trigger."""
