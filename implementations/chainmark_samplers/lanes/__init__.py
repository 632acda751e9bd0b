"""Many chains in one SIMD value, so that scalar source compiles for all of them at once.

Two layers. `vector`, `maths` and `elements` are Python objects that emit LLVM instructions as they
are computed with. The other modules present them to Numba as types and operations.
"""
