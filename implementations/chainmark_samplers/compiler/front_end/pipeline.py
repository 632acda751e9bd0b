"""How functions are compiled: the options, the extra passes, and where a failure happened."""

from __future__ import annotations

import gc
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

import numba
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaWarning
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass, LiteralUnroll

from ..extension.ir_editor import Editor
from ..lanes import algebra, construction, streams, subscripts  # noqa: F401  (they register with Numba)
from ..lanes.aliases import Effects, SharedWrite, check_writes
from ..lanes.exits import mask_early_returns
from ..lanes.laziness import store_where_needed
from ..user_code.messages import source_line
from . import handlers, rewrites, semantics
from .libraries import AlreadyVectorised, LinkedOnly

# No fastmath, which would void the NaN checks that rejection depends on. No disk cache, which does not
# notice a changed callee or constant.
_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
_IN_PLAIN_WORDS = {
    r">>> (bool|early_return)\(.*on \d+ lanes": "it branches on a parameter, which np.where or bounds can avoid",
    r"Unknown attribute '(\w+)' of type Module": r"\1 has no compiled form",
    r"SealedColumn": (
        "a column with gaps, a mask or an index of its own compiles only through .values or .to_numpy(), because "
        "pandas skips NaN and aligns by index"
    ),
    r"yield in a closure": "a generator expression has no compiled form; use a loop or an array",
}


@contextmanager
def compiling() -> Iterator[None]:
    """Silence Numba's hints, which are about a compile that the user did not write, and hold off the collector.

    It would spend a sixth of the time searching the compiler's many objects, nearly all of them alive.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings(action="ignore", category=NumbaWarning):
            yield
    finally:
        if was_enabled:
            gc.enable()


def compile_entry(function: Any, **options: Any) -> Any:
    """For a function that Python calls."""
    return numba.njit(function, **_OPTIONS, **options)


class _InnerPipeline(CompilerBase):
    library: type = LinkedOnly

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library(self.state.targetctx.codegen(), "chainmark")

    def define_pipelines(self) -> list[Any]:
        return [DefaultPassBuilder.define_nopython_pipeline(self.state)]


class _LanesPipeline(_InnerPipeline):
    library = AlreadyVectorised


def compile_lanes_entry(function: Any) -> Any:
    """For a function that Python calls, whose loops are all over lanes."""
    return compile_entry(function, pipeline_class=_LanesPipeline)


def compile_inner(function: Any, pipeline_class: type = _InnerPipeline, **options: Any) -> Any:
    """For a function that only compiled code calls."""
    return compile_entry(function, no_cpython_wrapper=True, pipeline_class=pipeline_class, **options)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ArrangeArrays(FunctionPass):
    _name = "chainmark_arrange_arrays"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        editor = Editor(state.func_ir)
        rewrites.lists_to_tuples(editor)
        rewrites.give_integers_a_low(editor)
        if state.lane_width is None:
            rewrites.fuse_summed_densities(editor)
            handlers.make_math_raise(editor, handlers.guarded_lines(state.func_id.code))
        else:
            store_where_needed(editor, state.lane_width)
        editor.commit()
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _MaskEarlyReturns(FunctionPass):
    _name = "chainmark_mask_early_returns"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        mask_early_returns(editor := Editor(state.func_ir))
        editor.commit()
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _KeepPythonsMeaning(FunctionPass):
    _name = "chainmark_keep_pythons_meaning"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        function = semantics.TypedFunction(state)
        function.refuse_other_meanings(handlers.guarded_lines(state.func_id.code))
        if state.lane_width is not None:
            try:
                state.effects[state.func_id.code] = check_writes(function.editor, function.kinds, state.effects)
            except SharedWrite as write:
                raise semantics.refusal("it writes to an array that has another name", *write.args) from None
        function.correct_integer_arithmetic()
        return True


@dataclass
class UserCompiler:
    """Compiles the user's functions, for scalars or for `width` lanes, and remembers what stopped it."""

    width: int | None
    failures: list[str] = field(default_factory=list)
    #: Of the first function that it was given, for a failure that names no line.
    first_place: str = ""
    _effects: dict[CodeType, Effects] = field(default_factory=dict)

    def compile(self, function: FunctionType) -> Any:
        self.first_place = self.first_place or f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"
        width, failures, effects = self.width, self.failures, self._effects

        class Pipeline(_InnerPipeline):
            def define_pipelines(self) -> list[Any]:
                self.state.lane_width, self.state.effects = width, effects
                passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
                passes.add_pass_after(_ArrangeArrays, LiteralPropagationSubPipelinePass)
                passes.add_pass_after(_KeepPythonsMeaning, NopythonTypeInference)
                if width is not None:
                    passes.add_pass_after(_MaskEarlyReturns, LiteralUnroll)
                passes.finalize()
                return [passes]

            def compile_extra(self, function: Any) -> Any:
                try:
                    if width is not None and (lines := handlers.guarded_lines(function.__code__)):
                        raise semantics.refusal("it has a try", ir.Loc(function.__code__.co_filename, min(lines)))
                    return super().compile_extra(function)
                except Exception as error:
                    failures.append(_explain(error, function))
                    raise

        # The user's indices can depend on the data and on the point, so no trial run can vouch for them.
        return compile_inner(function, pipeline_class=Pipeline, boundscheck=True)


def _explain(error: Exception, function: FunctionType) -> str:
    code, text = function.__code__, re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    location = getattr(error, "loc", None)
    if location is not None and location.filename == code.co_filename:
        line = location.line
    else:
        mentioned = re.search(re.escape(code.co_filename) + r" \((\d+)", text)
        line = int(mentioned[1]) if mentioned else code.co_firstlineno
    return f"{source_line(code.co_filename, line)}: {summarise(text)}"


def summarise(text: str) -> str:
    """The one line of a Numba error that says what is wrong."""
    for pattern, words in _IN_PLAIN_WORDS.items():
        if found := re.search(pattern, text):
            return found.expand(words)
    call = re.search(r"No implementation of function .*? found for signature:\s*>>> (.*)", text, re.DOTALL)
    if call:
        return f"cannot compile {call[1].splitlines()[0]}"
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in ")]
    return re.sub(r" (of type Module|from '|at 0x).*", "", lines[0])[:240] if lines else "cannot compile"
