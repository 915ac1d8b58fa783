"""`replay`: playing a recorded episode again, to be watched."""
