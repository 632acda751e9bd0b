"""Dataclasses that go to and from JSON by their fields' declarations alone."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Self,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

#: Marks a field, through `Annotated`, that is not saved.
UNSAVED = object()
#: A record in the form that a file has it.
Json = dict[str, Any]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Record:
    """Only the fields that have been set are saved, so a case has no keys of a stage that it did not reach.

    The others read as their defaults. A field's key is its name, less any `_` at the end.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # The methods below serve for all: generating them for each class would slow `import chainmark`.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(cls, init=False, repr=False, eq=False, kw_only=True)

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)
        if unknown := values.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        for each in fields(self):
            if each.name not in values and each.default is MISSING:
                if each.default_factory is MISSING:
                    raise TypeError(f"{each.name!r} is missing")
                setattr(self, each.name, each.default_factory())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __eq__(self, other: object) -> bool:
        names = self.__dataclass_fields__
        return type(other) is type(self) and all(getattr(self, name) == getattr(other, name) for name in names)

    def has(self, name: str) -> bool:
        """Whether the field has been set, if only to None."""
        assert name in self.__dataclass_fields__
        return name in vars(self)

    def unset(self, name: str) -> None:
        if self.has(name):
            delattr(self, name)

    def absorb(self, part: Record) -> None:
        """Take what is set in a record of one of this one's base classes."""
        assert isinstance(self, type(part))
        vars(self).update(vars(part))

    def to_json(self) -> Json:
        saved = _saved_fields(cast(Any, type(self)))
        known = {name.removesuffix("_"): plain(value) for name, value in vars(self).items() if name in saved}
        return known | vars(self).get("_unknown", {})

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        """Keys that no field declares are kept for `to_json`. A value of the wrong kind is a TypeError."""
        unknown = dict(_checked(saved, dict))
        kinds = _saved_fields(cast(Any, cls))
        names = {name.removesuffix("_"): name for name in kinds}
        record = cls(**{names[key]: _read(unknown.pop(key), kinds[names[key]]) for key in saved if key in names})
        vars(record)["_unknown"] = unknown
        return record


@cache
def _saved_fields(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    declared = {each.name: hints[each.name] for each in fields(kind)}
    return {
        name: hint
        for name, hint in declared.items()
        if get_origin(hint) is not Annotated or UNSAVED not in get_args(hint)
    }


def _checked(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(f"{value!r:.60} stands where a {kinds[0].__name__} should be")
    return value


def _read(value: Any, hint: Any) -> Any:
    origin, inner = get_origin(hint), get_args(hint)
    # Any float may be one that could not be had.
    if hint is Any or (value is None and (hint is float or NoneType in inner)):
        return value
    if origin in (UnionType, Union):
        (kind,) = (each for each in inner if each is not NoneType)
        return _read(value, kind)
    if origin in (list, Sequence):
        return [_read(each, inner[0]) for each in _checked(value, list)]
    if origin in (dict, Mapping):
        return {key: _read(each, inner[1]) for key, each in _checked(value, dict).items()}
    if issubclass(hint, Record):
        return hint.from_json(value)
    if issubclass(hint, Enum):
        return hint(value)
    return _checked(value, hint, int) if hint in (float, bool) else _checked(value, hint)


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity; a number that could not be had is null."""
    if isinstance(value, Record):
        return value.to_json()
    if isinstance(value, Enum):
        return value.value
    if to_list := getattr(value, "tolist", None):  # NumPy's arrays and numbers, without importing it.
        value = to_list()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
