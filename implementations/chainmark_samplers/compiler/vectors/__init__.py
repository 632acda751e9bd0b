"""Python objects that emit LLVM instructions as they are computed with."""
