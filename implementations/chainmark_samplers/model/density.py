"""Every form of the user's functions: as written, interpreted with faster formulas, and compiled."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from types import MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..compiler.distributions.families import PLAIN_FORMULAS
from ..compiler.primitives import as_scalar, as_vector, merged
from ..compiler.user_code.copies import Rebinder
from ..compiler.user_code.fingerprints import fingerprint
from ..compiler.user_code.memo import Memo
from ..compiler.user_code.references import mentioned_by
from . import kernel_forms, originals
from .checks.audit import Audited, Check
from .checks.examination import Examination, examine
from .kernel_forms import Context, Functions
from .originals import Proposal
from .target import Target

if TYPE_CHECKING:
    from ..compiler.front_end.entries import Compiler

StandIn = Callable[[Any], Any]
# With no metric to go by, differences take a step that suits a standard deviation of this or more.
_REACH = 1e-3


class PointDensity(NamedTuple):
    """What a plain sampler is given."""

    #: Of one point on the user's scale, with the data bound, and -inf outside the bounds.
    evaluate: Any
    #: One count, which compiled code adds to as it runs.
    calls: np.ndarray
    #: The latest point inside the bounds that had no density, for the audit.
    ruled_out: np.ndarray


_EXAMINATIONS: Memo[Examination] = Memo()
_POINT_DENSITIES: Memo[PointDensity] = Memo()
_LENT: dict[Hashable, Audited] = {}


class Density:
    """A target's log density, with its gradient and a proposal if a run calls them."""

    def __init__(self, target: Target, *, uses_gradient: bool = False, proposal: Proposal | None = None) -> None:
        self.target, self.proposal = target, proposal
        methods = [] if proposal is None else [_unbound(proposal.draw), _unbound(proposal.log_density)]
        #: As the user wrote them. A proposal's methods take their `self` first.
        self.functions = Functions(
            target.log_density, target.gradient if uses_gradient else None, *(function for function, _ in methods)
        )
        #: Each of those methods, with its `self`.
        self.methods: list[tuple[Any, Any]] = methods

    @cached_property
    def key(self) -> Hashable:
        """Of the log density, the data, the bounds and the start."""
        target = self.target
        parts = [target.log_density, target.data, target.low, target.high, target.init]
        return fingerprint(parts, mentioned_by(target.log_density))

    def examine(self) -> Examination:
        """Raises `ValueError` for bad input. It runs once for each version of the code and the data."""
        gradient, proposal = self.functions.gradient, self.proposal
        methods = proposal and (proposal.draw, proposal.log_density, getattr(proposal, "support", None))
        key = self.key, fingerprint([gradient, methods])
        return _EXAMINATIONS.get(key, lambda: examine(self.target, proposal, with_gradient=gradient is not None))

    def lend(self, check: Check) -> None:
        """Note that an outside sampler has a compiled copy, which `check` compares. Raises `Mismatch`."""
        _LENT[self.key] = Audited(Density(self.target).examine().audit_of("lent", check), check)

    def lent(self) -> Audited | None:
        return _LENT.get(self.key) if _LENT else None

    def try_originals(self, point: np.ndarray) -> None:
        """Raise what any of them raises there, with the user's line."""
        originals.density(self.target)(point)
        if self.functions.gradient is not None:
            originals.gradient(self.target)(point)
        if self.proposal is not None:
            originals.draw(self.proposal, point, np.random.default_rng(0))

    def interpreted(self, stand_in: StandIn = PLAIN_FORMULAS) -> Functions:
        """Copies in which a library object is `stand_in(object)`, unless that is None."""
        copies = Rebinder(stand_in).copy(self.functions)
        return copies._replace(
            log_density=originals.forgiving_density(copies.log_density),
            gradient=copies.gradient and originals.forgiving_gradient(copies.gradient),
            proposal_log_density=originals.forgiving_density(copies.proposal_log_density),
        )

    def compiled(self, compiler: Compiler) -> Functions:
        """Copies that compiled code can call. The work is done when `compiler` compiles their caller."""
        return compiler.copy(self.functions)

    def interpreted_at_a_point(self, stand_in: StandIn = PLAIN_FORMULAS) -> PointDensity:
        calls, ruled_out = self._tallies()
        function, data = self.interpreted(stand_in).log_density, self.target.arguments()
        return PointDensity(_bind(self.target, function, data, lambda: calls, lambda: ruled_out), calls, ruled_out)

    def compiled_at_a_point(self) -> PointDensity:
        def build() -> PointDensity:
            from ..compiler.front_end.entries import Compiler
            from ..compiler.front_end.shared_arrays import writable_view

            compiler, tallies = Compiler(), self._tallies()
            function, data = self.compiled(compiler).log_density, compiler.data(self.target.arguments())
            bound = _bind(self.target, function, data, *map(writable_view, tallies))
            return PointDensity(compiler.entry(bound, np.empty(1)), *tallies)

        return _POINT_DENSITIES.get(self.key, build)

    def compiled_without_bounds(self) -> Any:
        """`evaluate(z, out)` on the scale of `target.unconstrained`. It writes the gradient unless `out` is empty."""
        from ..compiler.front_end.entries import Compiler

        compiler, target = Compiler(), self.target
        _, log_density, gradient, _ = kernel_forms.build(self.compiled(compiler), transformed=target.transform.any)
        context = Context(target.dim, compiler.data(target.arguments()), target.transform)
        reach = np.full(target.dim, _REACH)

        def evaluate(z: np.ndarray, out: np.ndarray) -> Any:
            point = np.empty(len(z))
            if len(out):
                gradient(z, out, point, context, reach)
            return log_density(z, point, context)

        return compiler.entry(evaluate, np.empty(1), np.empty(1))

    def _tallies(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(1, np.int64), np.full(self.target.dim, np.nan)


def _unbound(method: Any) -> tuple[Any, Any]:
    if isinstance(method, MethodType):
        return method.__func__, method.__self__
    return (lambda _, first, second: method(first, second)), None


def _bind(target: Target, function: Any, data: Any, calls: Any, ruled_out: Any) -> Any:
    low, high = target.low, target.high

    @merged
    def log_density(x: Any) -> Any:
        calls()[0] += 1
        values = as_vector(x)
        if len(values) != len(low):
            raise ValueError("log_density was given a point of the wrong length")
        point = np.empty(len(low))
        for i in range(len(low)):
            point[i] = values[i]
            if point[i] < low[i] or point[i] > high[i]:
                return -np.inf
        value = as_scalar(function(point, *data))
        if not value > -np.inf:
            for i in range(len(low)):
                ruled_out()[i] = values[i]
        return value

    return log_density
