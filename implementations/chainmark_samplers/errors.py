"""What `sample` raises, and what it warns of."""


class Unsupported(ValueError):
    """An implementation or proposal cannot run this target. The message gives the reason."""


class DroppedDraws(ValueError):
    """A sampler left its rejected steps out, which changes the distribution."""


class Mismatch(Unsupported):
    """An implementation's copy of a function computes something else than the original."""


class ConvergenceWarning(UserWarning):
    """The draws may not represent the target. The message says why, and what to try."""
