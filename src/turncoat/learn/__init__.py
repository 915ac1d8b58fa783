"""The one rollout, and the learners that train policies through it."""
