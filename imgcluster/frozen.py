"""Frozen dataclasses that are quick to define.

`dataclasses` compiles several methods for every class, which was a sixth of the time of a command
on a small photo. These classes share one set of methods instead. `dataclasses.replace`, `fields`
and `asdict` work on them as usual.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


def _init(self: Any, *args: Any, **keywords: Any) -> None:
    positional, defaults, factories, names = self._signature
    values = vars(self)
    if len(args) == len(positional) == len(names) and not keywords:  # nothing to fill in or check
        values.update(zip(positional, args))  # noqa: B905  (A keyword makes zip twice as slow.)
    else:
        values |= defaults
        values.update(zip(positional, args), **keywords)  # noqa: B905
        for name, factory in factories:
            if name not in values:
                values[name] = factory()
        is_twice = args and keywords and not keywords.keys().isdisjoint(positional[: len(args)])
        if is_twice or len(args) > len(positional) or values.keys() != names:
            raise TypeError(f"{type(self).__name__} takes {', '.join(names)}, each once")
    if post_init := getattr(self, "__post_init__", None):
        post_init()


def _values(self: Any) -> tuple[Any, ...]:
    return tuple(getattr(self, part.name) for part in fields(self) if part.compare)


def _repr(self: Any) -> str:
    parts = (f"{part.name}={getattr(self, part.name)!r}" for part in fields(self) if part.repr)
    return f"{type(self).__qualname__}({', '.join(parts)})"


def _refuse(self: Any, name: str, value: Any = None) -> None:
    raise FrozenInstanceError(f"cannot change field {name!r}")


def _equals(self: Any, other: object) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = False, kw_only: bool = False) -> Callable[[Class], Class]:
    """Like ``dataclass(frozen=True)``. Equality is off by default, since it fails on arrays."""

    def define(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise one is made from its signature.
        parts = fields(dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only))
        cls._signature = (
            [part.name for part in parts if not part.kw_only],
            {part.name: part.default for part in parts if part.default is not MISSING},
            [(part.name, part.default_factory) for part in parts if callable(part.default_factory)],
            dict.fromkeys(part.name for part in parts).keys(),
        )
        cls.__init__, cls.__setattr__, cls.__delattr__ = _init, _refuse, _refuse
        if cls.__repr__ is object.__repr__:
            cls.__repr__ = _repr
        if eq:
            cls.__eq__, cls.__hash__ = _equals, lambda self: hash(_values(self))
        return cls

    return define
