"""BLAST's experiments B1 to B7."""
