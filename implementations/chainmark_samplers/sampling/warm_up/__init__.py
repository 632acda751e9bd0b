"""Warm-up, written once: plain NumPy between blocks of steps, pooled over the chains."""
