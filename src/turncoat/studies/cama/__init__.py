"""Niu, Fan, Jing, Luo and Lu, "CAMA: Exploring Collusive Adversarial Attacks in c-MARL" (2026), as a study."""
