"""The samplers, each written once. The same source runs interpreted, compiled, and on lanes.

So a kernel chooses with `where` rather than `if`, loops over coordinates with `each`, and keeps its
arrays in one preallocated state. Each module's `build` closes a step function over the model.
"""
