"""`vectorize`: the formulas as `numba.vectorize` ufuncs, in an interpreted loop."""

from ..compiler.distributions.families import stand_ins
from ..compiler.front_end.distributions import as_ufunc
from .shared.interpreted import interpreted
from .shared.program import Backend

_UFUNCS = stand_ins(lambda formula: as_ufunc(formula, formula.__code__.co_argcount))
# Its compile outweighs its small gain, so `auto` leaves it out.
IMPLEMENTATION = Backend("vectorize", interpreted(_UFUNCS), is_automatic=False, same_chains_as=("njit", "numpy"))
