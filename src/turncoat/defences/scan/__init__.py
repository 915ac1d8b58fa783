"""The search for a backdoor's trigger, given only the team and its game."""
