"""`vectorize`: the formulas as `numba.vectorize` ufuncs, in an interpreted loop."""

from ..distributions.compiled import as_ufunc
from ..distributions.families import stand_ins
from .interpreted import backend

IMPLEMENTATION = backend("vectorize", stand_ins(lambda formula: as_ufunc(formula, formula.__code__.co_argcount)))
