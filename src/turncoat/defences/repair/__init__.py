"""Ways to rid an agent of a backdoor whose trigger is not known for sure."""
