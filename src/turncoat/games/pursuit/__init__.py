"""PettingZoo's Pursuit."""
