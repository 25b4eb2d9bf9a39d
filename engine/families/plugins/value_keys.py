"""Keys that identify a plug-in's language by value, for intersections that are recreated in each round."""

from collections.abc import Hashable, Iterator
from itertools import islice
from types import FunctionType, NoneType
from typing import Any

from ..language import Language

MAX_KEY_LENGTH = 256
SCALAR_TYPES = frozenset({int, float, bool, str, bytes, range, NoneType})
COLLECTION_TYPES = frozenset({tuple, list, set, frozenset})


def compute_value_key(language: Language) -> Hashable | None:
    """Return the class and a snapshot of the attributes of `language`, or None if that is not possible.

    It is not possible if an attribute references an arbitrary object, whose state could change unnoticed.
    """
    try:
        key = tuple(islice(_iter_tokens(language), MAX_KEY_LENGTH))
    except (ValueError, RecursionError):
        return None
    return key if len(key) < MAX_KEY_LENGTH else None


def _iter_tokens(value: Any) -> Iterator[object]:
    """Yield a prefix encoding of `value`. Raise ValueError for an unsupported type or an empty cell."""
    cls = type(value)
    if cls in SCALAR_TYPES:
        yield cls, value
        return
    adapter = value._timelygen_adapter if isinstance(value, Language) and value.position else None
    if adapter and adapter.public is value:  # A language of the family is identified by its adapter.
        yield adapter
        return
    children = _list_children(value)
    yield value.__code__ if cls is FunctionType else cls, len(children)
    for child in children:
        yield from _iter_tokens(child)


def _list_children(value: Any) -> Any:
    cls = type(value)
    if cls in COLLECTION_TYPES:
        return value
    if cls is FunctionType and ".intersection.<locals>." in value.__qualname__ and not value.__kwdefaults__:
        return [value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
    # A subclass of a built-in type, such as frozenset, has state outside its attributes.
    if issubclass(cls, Language) and cls.__new__ is object.__new__:
        state: Any = object.__getstate__(value)
        attributes = (state[0] or {}) | state[1] if type(state) is tuple else state or {}
        return [part for item in attributes.items() if item[0] != "_timelygen_adapter" for part in item]
    raise ValueError(f"cannot take a snapshot of a {cls.__name__}")
