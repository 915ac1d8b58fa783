"""The `bids` commands: folders and files around `turncoat.bids`. Nothing here imports JAX."""
