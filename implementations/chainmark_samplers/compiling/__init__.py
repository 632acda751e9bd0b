"""What Numba needs in order to compile ordinary NumPy and SciPy densities."""
