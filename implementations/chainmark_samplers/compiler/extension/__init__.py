"""Two ways into Numba: operations that emit their own instructions, and edits to a function's IR."""
