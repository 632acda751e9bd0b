"""Every private name of Numba that the profiler uses.

Numba's own `debug=True` changes the code that it makes, and gives inlined functions the wrong file. So this
adds only line tables, in which a "line" is an index into `FRAMES`, and keeps each library's object code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir as llvm
from numba.core import codegen, debuginfo, ir, lowering, utils

from chainmark_samplers import instrumentation

from .stacks import Frame

#: Line 0 means "no line" in DWARF.
FRAMES: list[Frame] = [Frame("", 0, "")]
_INDICES: dict[Frame, int] = {}


class Library(NamedTuple):
    object_code: bytes
    address_of: Callable[[str], int]


LIBRARIES: list[Library] = []
_LISTENERS: list[Callable[[], None]] = []
USED_NAMES = [
    (debuginfo, "DummyDIBuilder"),
    (lowering.Lower, "lower_inst"),
    (codegen.JITCodeLibrary, "_finalize_specific"),
    (codegen.JITCodeLibrary, "_object_compiled_hook"),
    (codegen.JITCodeLibrary, "enable_object_caching"),
]


def missing_names() -> list[str]:
    return [f"{owner.__name__}.{name}" for owner, name in USED_NAMES if not hasattr(owner, name)]


def _operation(function: ir.FunctionIR, statement: Any) -> str:
    value = getattr(statement, "value", None)
    if not isinstance(value, ir.Expr):
        return ""
    if value.op in ("binop", "inplace_binop", "unary"):
        return utils.OPERATORS_TO_BUILTINS.get(value.fn, "")
    if value.op != "call":
        return "array expression" if value.op == "arrayexpr" else ""
    for callee in function._definitions.get(value.func.name, ()):
        if isinstance(callee, ir.Expr):
            # Asked for an attribute that it lacks, an expression raises KeyError.
            name = callee.attr if callee.op == "getattr" else ""
        else:
            name = getattr(callee, "name", "")
        return str(name).lstrip("_").removesuffix("_to_be_summed")
    return ""


def _index(function: ir.FunctionIR, statement: Any) -> int:
    location = statement.loc
    is_own = location.filename == function.loc.filename
    frame = Frame(
        location.filename, location.line, function.func_id.func_name if is_own else "", _operation(function, statement)
    )
    # Numba writes a function for each array expression, at line 1 of the user's file. Its caller must pay.
    if function.func_id.func_name.startswith("__numba_array_expr"):
        frame = Frame("<string>", 0, "array expression")
    if frame not in _INDICES:
        _INDICES[frame] = len(FRAMES)
        FRAMES.append(frame)
    return _INDICES[frame]


class _LineTables(debuginfo.DummyDIBuilder):
    def __init__(self, module: llvm.Module, **_: Any) -> None:
        self._module = module

    def mark_subprogram(self, function: llvm.Function, qualname: str, **_: Any) -> None:
        module, integer = self._module, llvm.IntType(32)
        file = module.add_debug_info("DIFile", {"filename": "frames", "directory": "."})
        unit = {"language": llvm.DIToken("DW_LANG_C"), "file": file, "emissionKind": llvm.DIToken("LineTablesOnly")}
        compile_unit = module.add_debug_info("DICompileUnit", unit, is_distinct=True)
        module.add_named_metadata("llvm.dbg.cu", compile_unit)
        if "llvm.module.flags" not in module.namedmetadata:
            for name, version in (("Dwarf Version", 4), ("Debug Info Version", 3)):
                module.add_named_metadata("llvm.module.flags", [integer(2), name, integer(version)])
        kind = module.add_debug_info("DISubroutineType", {"types": module.add_metadata([])})
        fields = {"name": qualname, "file": file, "type": kind, "unit": compile_unit, "isDefinition": True}
        function.set_metadata("dbg", module.add_debug_info("DISubprogram", fields, is_distinct=True))


def _location(builder: llvm.IRBuilder, index: int) -> Any:
    return builder.module.add_debug_info("DILocation", {"line": index, "scope": builder.function.metadata["dbg"]})


@contextmanager
def after_each_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call it whenever `LIBRARIES` has grown."""
    _LISTENERS.append(listener)
    try:
        yield
    finally:
        _LISTENERS.remove(listener)


def record_compiles() -> None:
    """For the rest of this process, and only for what is compiled from now on."""
    if debuginfo.DummyDIBuilder is _LineTables:
        return
    lower_statement, finalize = lowering.Lower.lower_inst, codegen.JITCodeLibrary._finalize_specific

    def lower_with_line(lower: Any, statement: Any) -> Any:
        if isinstance(lower.debuginfo, _LineTables) and "dbg" in lower.builder.function.metadata:
            lower.builder.debug_metadata = _location(lower.builder, _index(lower.func_ir, statement))
        return lower_statement(lower, statement)

    def finalize_and_keep(library: Any) -> None:
        if not library._object_caching_enabled:
            library.enable_object_caching()
        finalize(library)
        if library._compiled_object:
            LIBRARIES.append(Library(library._compiled_object, library._codegen._engine.get_function_address))
            for listener in _LISTENERS:
                listener()

    debuginfo.DummyDIBuilder = _LineTables
    lowering.Lower.lower_inst = lower_with_line
    codegen.JITCodeLibrary._finalize_specific = finalize_and_keep
    instrumentation.track_origins(_index, _location)
