"""The samplers, each written once. The same kernel runs interpreted, compiled, and on lanes.

So a kernel chooses with `where` rather than `if`, loops over coordinates with `each`, and keeps its arrays in one
preallocated state. `contract` lists what a sampler declares.
"""
