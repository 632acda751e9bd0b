"""What the commands find: typed records, their files, and the comparisons between cases."""

from .files import load

__all__ = ["load"]
