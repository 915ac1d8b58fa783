"""Members of a frozen team who play against it."""
