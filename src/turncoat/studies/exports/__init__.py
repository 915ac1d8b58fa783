"""Teams and results in other tools' formats."""
