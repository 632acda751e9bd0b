"""What is sampled: the target, its data, bounds and truth, and every form of the user's functions."""
