"""`numpy`: plain formulas in place of `scipy.stats`, in an interpreted loop."""

from ..compiler.distributions.families import PLAIN_FORMULAS
from .shared.interpreted import interpreted
from .shared.program import Backend

IMPLEMENTATION = Backend("numpy", interpreted(PLAIN_FORMULAS), same_chains_as=("njit",))
