"""`numpy`: plain formulas in place of `scipy.stats`, in an interpreted loop."""

from ..distributions.families import stand_ins
from .interpreted import backend

IMPLEMENTATION = backend("numpy", stand_ins(lambda formula: formula))
