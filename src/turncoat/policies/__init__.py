"""Networks, the policies built from them, scripted bots, and importers of other tools' checkpoints."""
