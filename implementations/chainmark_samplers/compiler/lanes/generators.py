"""NumPy generators for compiled code, passed as plain arrays of addresses.

Numba unboxes a `Generator` through a dozen attribute look-ups on every call, and a typed list of them
takes a second to compile. The addresses come from NumPy's public C and ctypes interfaces.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.extending import overload
from numba.np.random import generator_methods

from ..extension.plans import Operation, Planned
from ..vectors.elements import Scope
from ..vectors.vector import WORD
from .kinds import is_data, load_data

GENERATOR = typeof(np.random.default_rng(0))
_FUNCTIONS = ("next_uint64", "next_uint32", "next_double")
ADDRESS_WORDS = 1 + len(_FUNCTIONS)


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _state_address(generator: np.random.Generator) -> Any:
    """The first member of NumPy's `bitgen_t`. Its ctypes interface would take thirty times as long to build."""
    return ctypes.c_void_p.from_address(_capsule_pointer(generator.bit_generator.capsule, b"BitGenerator")).value


def addresses(generators: Sequence[np.random.Generator]) -> np.ndarray:
    """One row for each generator. They must be of one kind, and outlive every use of the rows."""
    first = generators[0].bit_generator.ctypes
    table = np.empty((len(generators), ADDRESS_WORDS), np.uint64)
    table[:, 0] = [_state_address(each) for each in generators]
    table[:, 1:] = [ctypes.cast(getattr(first, name), ctypes.c_void_p).value or 0 for name in _FUNCTIONS]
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


def _any_vector(*kinds: Any) -> bool:
    return any(is_data(kind, 1) for kind in kinds)


# Numba's generators take only scalar parameters, but `rng.normal(x, scale)` is how people write a step.
@overload(generator_methods.NumPyRandomGeneratorType_normal)
def _normal(inst, loc=0.0, scale=1.0, size=None):  # type: ignore[no-untyped-def]
    def normal(inst, loc=0.0, scale=1.0, size=None):  # type: ignore[no-untyped-def]
        return loc + scale * inst.standard_normal(len(loc + scale) if size is None else size)

    return normal if _any_vector(loc, scale) else None


@overload(generator_methods.NumPyRandomGeneratorType_lognormal)
def _lognormal(inst, mean=0.0, sigma=1.0, size=None):  # type: ignore[no-untyped-def]
    def lognormal(inst, mean=0.0, sigma=1.0, size=None):  # type: ignore[no-untyped-def]
        return np.exp(inst.normal(mean, sigma, size))

    return lognormal if _any_vector(mean, sigma) else None


@overload(generator_methods.NumPyRandomGeneratorType_uniform)
def _uniform(inst, low=0.0, high=1.0, size=None):  # type: ignore[no-untyped-def]
    def uniform(inst, low=0.0, high=1.0, size=None):  # type: ignore[no-untyped-def]
        return low + (high - low) * inst.random(len(high - low) if size is None else size)

    return uniform if _any_vector(low, high) else None
