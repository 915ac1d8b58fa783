"""`scan`, and the quick one that an audit runs."""
