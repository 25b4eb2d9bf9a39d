"""Formats variables as short plain text, in time that does not depend on their size."""

from array import array
from collections import deque
from contextlib import suppress
from enum import Enum
from itertools import islice
from types import BuiltinFunctionType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.families import Language
from timelygen.engine.families.language import format_language
from timelygen.engine.players.turn import Turn


class Limits(NamedTuple):
    """The size of one formatted value."""

    text_length: int
    item_count: int
    depth: int
    node_count: int
    """The number of nested values."""
    integer_bits: int


SHORT_LIMITS = Limits(text_length=300, item_count=12, depth=3, node_count=80, integer_bits=900)
RESULT_LIMITS = Limits(text_length=4000, item_count=100, depth=4, node_count=1000, integer_bits=10_000)
FULL_LIMITS = Limits(text_length=50_000, item_count=5000, depth=8, node_count=20_000, integer_bits=14_000)
MAX_VARIABLES = 200
SCALAR_TYPES = frozenset({bool, float, complex, range, type(None)})
SCALAR_MODULES = ("timelygen.engine.strings", "fractions", "decimal", "datetime", "pathlib")
BRACKETS: dict[Any, str] = {
    list: "[]", tuple: "()", dict: "{}", set: "{}", frozenset: "{}", deque: "[]", array: "[]"
}  # fmt: skip


def get_attributes(value: object) -> dict[str, object]:
    """Return the instance attributes of `value`, including slots, without running its properties."""
    attributes: dict[str, object] = {}
    with suppress(AttributeError, TypeError):
        attributes.update(islice(object.__getattribute__(value, "__dict__").items(), MAX_VARIABLES))
    for cls in type(value).__mro__:
        for name, member in vars(cls).items() if "__slots__" in vars(cls) else ():
            if type(member) is MemberDescriptorType:
                with suppress(AttributeError):
                    attributes[name] = member.__get__(value)
    return attributes


def get_variables(frame: FrameType) -> dict[str, object]:
    """Return the locals of `frame`, with `self` expanded into its attributes."""
    variables = {name: value for name, value in frame.f_locals.items() if str(name).isidentifier()}
    variables.pop("__class__", None)
    if "self" in variables:
        attributes = get_attributes(variables.pop("self"))
        variables |= {sanitize_text(f"self.{name}"): value for name, value in attributes.items()}
    return dict(islice(variables.items(), MAX_VARIABLES))


class ValueFormatter:
    """An object is shown by its attributes. Only with `use_repr` is its own `__repr__` called instead."""

    def __init__(self, use_repr: bool = False, limits: Limits = SHORT_LIMITS) -> None:
        self._use_repr, self._limits, self._remaining_nodes = use_repr, limits, 0
        self.has_custom_repr = False
        """Whether `use_repr` applies to any value so far."""

    def format_variables(self, frame: FrameType) -> dict[str, str]:
        return {name: self.format_value(value) for name, value in get_variables(frame).items()}

    def format_value(self, value: object) -> str:
        self._remaining_nodes = self._limits.node_count
        text = self._format_nested(value, self._limits.depth)
        if len(text) > self._limits.text_length:  # The end has the last items and the length.
            text = f"{text[: self._limits.text_length - 81]}…{text[-80:]}"
        return sanitize_text(text, self._limits.text_length)

    def _format_nested(self, value: Any, depth: int) -> str:
        self._remaining_nodes -= 1
        try:
            return self._format_by_type(value, depth if self._remaining_nodes > 0 else 0)
        except Exception:
            return f"<{type(value).__name__}>"

    def _format_by_type(self, value: Any, depth: int) -> str:
        cls = type(value)
        if cls is int:
            bit_count = value.bit_length()
            return repr(value) if bit_count <= self._limits.integer_bits else f"<{bit_count:,}-bit integer>"
        if cls in (str, bytes, bytearray):
            suffix = f"… (length {len(value):,})" if len(value) > self._limits.text_length else ""
            return repr(value[: self._limits.text_length]) + suffix
        if cls in SCALAR_TYPES or cls.__module__.startswith(SCALAR_MODULES):
            return repr(value) if _has_custom_repr(cls) else f"<{cls.__name__}>"
        if issubclass(cls, Language):
            return format_language(value)
        if issubclass(cls, Enum):
            return f"{cls.__name__}.{value._name_}"
        if issubclass(cls, type | FunctionType | BuiltinFunctionType | MethodType | ModuleType):
            return f"<{cls.__name__} {value.__name__}>"
        if cls is Turn and value.round:
            return f"Turn(round={value.round}, revealed={self._format_nested(value.revealed, depth)})"
        if issubclass(cls, BaseException):
            return cls.__name__ + self._format_container(value.args, tuple, depth)
        if cls.__module__ == "numpy" and not value.dtype.hasobject:  # numpy abbreviates a large array itself.
            return " ".join(repr(value).split())
        is_engine_object = cls.__module__.startswith("timelygen.")
        if cls not in BRACKETS and not is_engine_object and _has_custom_repr(cls):
            self.has_custom_repr = True
            if self._use_repr:
                with suppress(Exception):
                    return repr(value)[: 10 * self._limits.text_length]
        if base := next((base for base in BRACKETS if issubclass(cls, base)), None):
            text = self._format_container(value, base, depth)
            return text if cls in (list, tuple, dict, set) else f"{cls.__name__}({text})"
        if base := next((base for base in (int, float, str) if issubclass(cls, base)), None):
            return f"{cls.__name__}({base.__repr__(value)})"
        is_opaque = is_engine_object and not cls.__module__.startswith("timelygen.engine.generators.")
        if is_opaque or not depth or not (attributes := get_attributes(value)):
            return f"<{cls.__name__}>"
        fields = [
            f"{name}={self._format_nested(attribute, depth - 1)}"
            for name, attribute in islice(attributes.items(), self._limits.item_count)
        ]
        return f"{cls.__name__}({', '.join(fields + ['…'] * (len(attributes) > self._limits.item_count))})"

    def _format_container(self, value: Any, base: Any, depth: int) -> str:
        """Format the first and the last items. The methods of `base` bypass a subclass's overrides."""

        def format_item(item: Any) -> str:
            parts = item if base is dict else [item]
            return ": ".join(self._format_nested(part, depth - 1) for part in parts)

        length, opening, closing = base.__len__(value), BRACKETS[base][0], BRACKETS[base][1]
        if not length:
            return "set()" if base is set else opening + closing
        if not depth:
            return f"{opening}…{closing} (length {length:,})"
        iterator = iter(dict.items(value)) if base is dict else base.__iter__(value)
        if length <= self._limits.item_count:
            comma = "," if base is tuple and length == 1 else ""
            return f"{opening}{', '.join(map(format_item, iterator))}{comma}{closing}"
        count = self._limits.item_count // 2
        if base is dict:
            tail = list(islice(reversed(dict.items(value)), count))[::-1]
        elif base in (set, frozenset):
            tail = []
        else:
            tail = [base.__getitem__(value, index) for index in range(-count, 0)]
        texts = [*map(format_item, islice(iterator, count)), "…", *map(format_item, tail)]
        return f"{opening}{', '.join(texts)}{closing} (length {length:,})"


def _has_custom_repr(cls: type) -> bool:
    """Return whether `cls` has a `__repr__` other than the built-in ones that show only an address."""
    owner = next(base for base in cls.__mro__ if "__repr__" in vars(base))
    return owner is not object and (owner.__module__ != "builtins" or cls in SCALAR_TYPES)
