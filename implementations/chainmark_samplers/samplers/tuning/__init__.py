"""What a sampler's tuning rule is made from."""
