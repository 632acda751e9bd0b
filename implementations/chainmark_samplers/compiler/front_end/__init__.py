"""What Numba needs in order to compile the user's functions, and to mean what Python does."""
