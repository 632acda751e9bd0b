"""Log densities under `scipy.stats`' names."""
