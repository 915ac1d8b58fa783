"""The detector of "Market malicious bidding user detection based on multi-agent reinforcement learning"."""
