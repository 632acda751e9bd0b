"""What is sampled."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import validation
from .arguments import for_density, for_quantities, lists_arguments
from .bounds import Bounds, constrained, unconstrained
from .data import standardised
from .truth import as_truth


class Target:
    """A log density, a starting point, and what else is known about them.

    Parameters
    ----------
    log_density
        `log_density(x)`, or `log_density(x, data)`. `x` is 1-D, also in one dimension.
    init
        The start, whose length is the dimension. A value on a bound is moved inside.
    data
        An array, or a dict or DataFrame that is read as `data["y"]`. A tuple is spread, as emcee's `args` is.
    gradient
        The gradient of `log_density`, with the same arguments.
    bounds
        One `(low, high)` pair for each dimension, with None for an open side.
    names
        One for each reported quantity.
    quantities
        Maps the sampled vector to the values that are reported. It may take the data too.
    truth
        A frozen `scipy.stats` distribution, an array of reference draws, or a `Truth`.
    """

    def __init__(
        self,
        log_density: Callable[..., Any],
        init: Any,
        *,
        data: Any = None,
        gradient: Callable[..., Any] | None = None,
        bounds: Sequence[tuple[float | None, float | None]] | None = None,
        names: Sequence[str] | None = None,
        quantities: Callable[..., Any] | None = None,
        truth: Any = None,
    ) -> None:
        for role, function in (
            ("log_density", log_density),
            ("gradient", gradient),
            ("quantities", quantities),
        ):
            if not callable(function) and (function is not None or role == "log_density"):
                raise ValueError(f"{role} must be a function, not {function!r}")
        if isinstance(names, str) or (names is not None and len(set(names)) != len(names)):
            raise ValueError(f"names must be a sequence of distinct strings, not {names!r}")
        self.log_density, self.gradient, self.quantities = log_density, gradient, quantities
        self.data = tuple(data) if isinstance(data, list) and lists_arguments(data, log_density) else data
        self.truth = as_truth(truth, describes_sampled_vector=quantities is None)
        self.names = None if names is None else tuple(map(str, names))
        start = validation.floats("init", init)
        self.bounds = [(None, None)] * len(start) if bounds is None else bounds
        self.low, self.high = validation.intervals("bounds", self.bounds, len(start))
        self.init = self._inside(start)
        self.transform = Bounds.between(self.low, self.high, self.init)
        if names is not None and quantities is None and len(names) != self.dim:
            raise ValueError(f"names has {len(names)} entries, but init has {self.dim} values")
        standardised(self.data)

    @classmethod
    def from_density(cls, density: Callable[..., Any], init: Any, **options: Any) -> Target:
        """From a plain density. A `gradient` among the options is still that of its logarithm."""
        if not callable(density):
            raise ValueError(f"density must be a function, not {density!r}")

        def log_density(x: Any, *data: Any) -> Any:
            return np.log(density(x, *data))

        log_density.__signature__ = inspect.signature(density)  # type: ignore[attr-defined]
        return cls(log_density, init, **options)

    @property
    def dim(self) -> int:
        return len(self.init)

    def arguments(self) -> tuple[Any, ...]:
        """What follows `x` in a call of `log_density` or `gradient`."""
        return () if self.data is None else for_density(standardised(self.data), self.log_density)

    def quantities_arguments(self) -> tuple[Any, ...]:
        if self.data is None or self.quantities is None:
            return ()
        return for_quantities(standardised(self.data), self.log_density, self.quantities)

    def unconstrained(self, points: np.ndarray) -> np.ndarray:
        """Points along the last axis, on the log or logit scale where there are bounds."""
        return unconstrained(points.reshape(-1, self.dim), self.transform).reshape(points.shape)

    def constrained(self, free: np.ndarray) -> np.ndarray:
        """The inverse of `unconstrained`."""
        if not self.transform.any:
            return free
        return constrained(free.reshape(-1, self.dim), self.transform)[0].reshape(free.shape)

    def log_jacobians(self, free: np.ndarray) -> np.ndarray:
        """Of `constrained`, up to a constant, at each row."""
        return constrained(free, self.transform)[1]

    def _inside(self, start: np.ndarray) -> np.ndarray:
        outside = (start < self.low) | (start > self.high)
        if outside.any():
            i = int(np.argmax(outside))
            raise ValueError(f"init[{i}] is {start[i]}, outside its bounds ({self.low[i]}, {self.high[i]})")
        margin = np.minimum(0.1 * np.maximum(1.0, 1e-6 * np.abs(start)), 0.1 * self.high - 0.1 * self.low)
        return start + margin * (start == self.low) - margin * (start == self.high)
