"""From ordinary NumPy and SciPy to machine code, for one chain or for lanes. It knows nothing of samplers."""
