"""What a sampler declares. Nothing outside its own file asks which sampler it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from ..model.density import Density
from ..model.kernel_forms import Model
from ..model.target import Target
from .chain_loop import Kernel
from .chain_state import Layout
from .tuning.rule import Rule


class Sampler(ABC):
    """A frozen dataclass of settings. One that is given none is tuned during warm-up."""

    name: ClassVar[str]
    layout: ClassVar[Layout]
    #: If so, it carries a vector named `gradient`, and its kernel's settings have a `reach`: about how far one step
    #: of its integrator goes along each coordinate.
    uses_gradient: ClassVar[bool] = False
    #: If not, it steps on the log or logit scale where there are bounds.
    steps_on_users_scale: ClassVar[bool] = False

    @property
    def statistics(self) -> tuple[str, ...]:
        """Those that are recorded with each draw."""
        return "lp", *self.layout.statistics

    @property
    @abstractmethod
    def is_tuned_for_you(self) -> bool: ...

    @abstractmethod
    def resolved(self, target: Target) -> Self:
        """With fixed defaults for what was left out."""

    @abstractmethod
    def kernel(self, model: Model) -> Kernel:
        """Its step, closed over the user's functions. It must not depend on any setting."""

    @abstractmethod
    def kernel_settings(self, target: Target, owners: tuple[Any, ...]) -> Any:
        """A named tuple of the numbers that the step is given. `owners` are the `self` of a proposal's methods."""

    @abstractmethod
    def rule(self, target: Target) -> Rule:
        """How warm-up steers it."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The settings that warm-up finds, as plain values."""

    def density(self, target: Target) -> Density:
        """The user's functions that its step calls. With a proposal, it keeps its Hastings term as `correction`."""
        return Density(target, uses_gradient=self.uses_gradient)

    def check(self, target: Target) -> None:  # noqa: B027
        """Raise `ValueError` for settings that do not fit the target, before anything is compiled."""

    def evaluations(self, target: Target) -> int:
        """Of the density or its gradient, in one step."""
        return 1

    def at_usual_cost(self) -> Self:
        """Settings under which a step costs about what it will once it is tuned."""
        return self

    def constant_statistics(self) -> dict[str, Any]:
        """Those of ArviZ's usual ones that are the same for every draw."""
        return {}

    def is_transformed(self, target: Target) -> bool:
        return target.transform.any and not self.steps_on_users_scale
