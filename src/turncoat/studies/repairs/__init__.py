"""`repair`: candidates for a team without its backdoor, and the choice among them."""
