"""Many chains in one SIMD value, as Numba types and operations, so that scalar source compiles for all at once."""
