"""Parses Python's regular expressions, extended by `&`, `^` and `ε`, into NFAs.

`re` validates the syntax and decides which letters each single-character atom matches.
"""

import re
import warnings
from dataclasses import dataclass, field

from ...common.limits import MAX_FORMULA_LENGTH
from ...common.text import truncate_text
from .nfa import (
    EPSILON,
    Nfa,
    PatternError,
    build_concatenation,
    build_intersection,
    build_repetition,
    build_shuffle,
    build_union,
)

TOKEN = re.compile(
    r"""
      (?P<comment>         \(\?\# (?:\\.|[^\\)])* \) )
    | (?P<lookaround>      \(\?<?[=!] )
    | (?P<atomic_group>    \(\?> )
    | (?P<conditional>     \(\?\( )
    | (?P<global_flags>    \(\?[a-zA-Z]+\) )
    | (?P<scoped_flags>    \(\?(?!:)[a-zA-Z]*(?:-[a-zA-Z]+)?: )
    | (?P<backreference>   \(\?P= | \\(?![0-7]{3})[1-9] )
    | (?P<group_start>     \( (?:\?: | \?P<[^>]*>)? )
    | (?P<group_end>       \) )
    | (?P<operator>        [|&^] )
    | (?P<possessive>      (?:[*+?] | \{(?:[0-9]+|[0-9]*,[0-9]*)\}) \+ )
    | (?P<quantifier>      (?:[*+?] | \{(?:[0-9]+|[0-9]*,[0-9]*)\}) \?? )
    | (?P<anchor>          \$ | \\[AbBzZ] )
    | (?P<character_class> \. | \\[dDsSwW] | \[ \^?+ \]?+ (?:\\.|[^\\\]])* \] )
    | (?P<literal>         \\(?:x.. | u.{4} | U.{8} | N\{[^}]*\} | [0-7]{1,3} | .) | . )
    """,
    re.VERBOSE | re.DOTALL,
)
UNSUPPORTED_TOKENS = {
    "lookaround": "lookaround assertion",
    "atomic_group": "atomic group",
    "conditional": "conditional group",
    "backreference": "backreference",
    "possessive": "possessive quantifier",
    "anchor": "anchor",
}
SUPPORTED_FLAGS = "aimsu"
OPERATORS = {"|": build_union, "&": build_intersection, "^": build_shuffle}
QUANTIFIER_BOUNDS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


@dataclass
class _Group:
    """The parser's state inside one pair of parentheses. Operators are left-associative."""

    flag_scopes: tuple[str, ...] = ()
    """The opening tokens, such as `(?i:`, of the enclosing groups that set flags."""
    left_operand: Nfa = field(default_factory=Nfa)
    operator: str = "|"
    factors: list[Nfa] = field(default_factory=list)
    """The factors of the right operand so far."""

    def apply_operator(self, next_operator: str = "|") -> Nfa:
        """Combine the pending operands, start the right operand of `next_operator`, and return the left."""
        if not self.factors and "^" in (self.operator, next_operator):
            raise PatternError("the anchor '^' is not supported; '^' is shuffle, and requires two operands")
        if not self.factors and "&" in (self.operator, next_operator):
            raise PatternError("'&' is intersection, and requires two operands")
        self.left_operand = OPERATORS[self.operator](self.left_operand, build_concatenation(self.factors))
        self.operator, self.factors = next_operator, []
        return self.left_operand


def parse_pattern(pattern: str, alphabet: str) -> Nfa:
    """Return an NFA for the words over `alphabet` that fully match `pattern`, or raise PatternError."""
    if len(pattern) > MAX_FORMULA_LENGTH:
        raise PatternError(f"expected at most {MAX_FORMULA_LENGTH} characters, got {len(pattern):,}")
    tokens = [(str(match.lastgroup), match[0]) for match in TOKEN.finditer(pattern)]
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `re` warns of `[[a]`.
        _validate_tokens(tokens)
        return _build_nfa(tokens, alphabet)


def _validate_tokens(tokens: list[tuple[str, str]]) -> None:
    for kind, text in tokens:
        if kind in UNSUPPORTED_TOKENS:
            raise PatternError(f"the {UNSUPPORTED_TOKENS[kind]} '{text}' is not supported")
        if kind in ("global_flags", "scoped_flags"):
            for flag in filter(str.isalpha, text):
                if flag not in SUPPORTED_FLAGS:
                    expected = ", ".join(SUPPORTED_FLAGS)
                    raise PatternError(f"the flag {flag!r} is not supported; expected one of {expected}")
    try:
        re.compile("".join("|" if kind == "operator" else text for kind, text in tokens))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise PatternError(f"it is not a regular expression: {error}") from None


def _build_nfa(tokens: list[tuple[str, str]], alphabet: str) -> Nfa:
    stack, global_flags = [_Group()], ""
    for kind, text in tokens:
        group = stack[-1]
        match kind:
            case "global_flags":
                global_flags += text
            case "scoped_flags":
                stack.append(_Group((*group.flag_scopes, text)))
            case "group_start":
                stack.append(_Group(group.flag_scopes))
            case "group_end":
                stack.pop()
                stack[-1].factors.append(group.apply_operator())
            case "operator":
                group.apply_operator(text)
            case "quantifier":
                group.factors[-1] = build_repetition(group.factors[-1], *_parse_bounds(text))
            case "literal" if text == "ε" and text not in alphabet:
                group.factors.append(Nfa(EPSILON))
            case "literal" | "character_class":
                atom = global_flags + "".join(group.flag_scopes) + text + ")" * len(group.flag_scopes)
                letters = frozenset(filter(re.compile(atom).fullmatch, alphabet))
                if kind == "literal" and not letters:
                    raise PatternError(f"{text!r} is not in the alphabet {truncate_text(alphabet)!r}")
                group.factors.append(Nfa(letters))
    return stack[0].apply_operator()


def _parse_bounds(quantifier: str) -> tuple[int, int | None]:
    """Return the minimum and maximum count of `quantifier`. Laziness does not affect a full match."""
    if quantifier[0] in QUANTIFIER_BOUNDS:
        return QUANTIFIER_BOUNDS[quantifier[0]]
    bounds = quantifier.strip("{}?").split(",")
    return int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
