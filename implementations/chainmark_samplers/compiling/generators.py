"""NumPy generators for compiled code, passed as plain arrays of addresses.

Numba unboxes a `Generator` through a dozen attribute look-ups on every call, and a typed list of them
takes a second to compile. The addresses come from NumPy's public ctypes interface.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils

from ..lanes.elements import Scope
from ..lanes.kinds import load_data
from ..lanes.vector import WORD
from .plans import Operation, Planned

GENERATOR = typeof(np.random.default_rng(0))
_FUNCTIONS = ("next_uint64", "next_uint32", "next_double")
ADDRESS_WORDS = 1 + len(_FUNCTIONS)


def addresses(generators: Sequence[np.random.Generator]) -> np.ndarray:
    """One row for each generator. They must be of one kind, and outlive every use of the rows."""
    first = generators[0].bit_generator.ctypes
    table = np.empty((len(generators), ADDRESS_WORDS), np.uint64)
    table[:, 0] = [each.bit_generator.ctypes.state_address for each in generators]
    table[:, 1:] = [ctypes.cast(getattr(first, name), ctypes.c_void_p).value for name in _FUNCTIONS]
    return table


def make_generator(scope: Scope, words: Sequence[Any]) -> Any:
    generator = cgutils.create_struct_proxy(GENERATOR)(scope.context, scope.builder)
    kind = scope.context.data_model_manager[GENERATOR].get_member_fe_type("bit_generator")
    bits = cgutils.create_struct_proxy(kind)(scope.context, scope.builder)
    bits.state = bits.state_address = words[0]
    for name, word in zip(_FUNCTIONS, words[1:]):
        setattr(bits, f"fnptr_{name}", word)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@Operation
def generator_at(table: Any, row: Any) -> Planned:
    def emit(scope: Scope, array: Any, index: Any) -> Any:
        index = scope.context.cast(scope.builder, index, row, types.intp)
        return make_generator(scope, [load_data(scope, table, array, index, WORD(n)) for n in range(ADDRESS_WORDS)])

    return GENERATOR, emit
