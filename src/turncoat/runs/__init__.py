"""What is kept on disk: run folders, teams, and the statistics drawn from their records."""
