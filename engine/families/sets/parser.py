"""A recursive-descent parser for set expressions.

expression  = operand, joined by the operators of OPERATIONS
operand     = "(" expression ")" | "{" [interval ("," interval)*] "}" | progression
interval    = number | number ".." [number] | ".." number
progression = term [sign magnitude] | number sign term
term        = [sign] [magnitude ["*"]] ("k" | "N" | "Z")
number      = [sign] magnitude
magnitude   = digits | "n" | "(" formula ")"
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...common.errors import InputError
from ...common.text import truncate_text
from .expressions import OPERATIONS, Expression, IntervalList, Operation, Progression
from .numbers import INCREASING, MAX_NUMBER, Number, make_constant, negate_number, parse_number

MAX_EXPRESSION_LENGTH = 4000
MAX_LIST_LENGTH = 500
MAX_BRACKET_DEPTH = 24
SYNONYMS = {"N": "ℕ", "Z": "ℤ", "|": "∪", "&": "∩", "-": "−", "∖": "−", "\\": "−"}
TOKEN_PATTERN = re.compile(r"[0-9]+|\.\.|\S")
SET_SYMBOL_PATTERN = re.compile("[kNZℕℤ{]")
"""Brackets that enclose none of these symbols enclose a formula."""
DOMAINS, SIGNS = ("k", "ℕ", "ℤ"), ("+", "−")
TERM_PATTERN = re.compile(r"(#\*?)?[kℕℤ]")
OFFSET_PATTERN = re.compile(rf"[+−]#(?!\*?[kℕℤ]|\+{TERM_PATTERN.pattern})")
"""Matches the token kinds of `-1` in `3k-1`, but not in `3k - 1k` or `3k - 1+6k`."""


class Token(NamedTuple):
    kind: str
    """One character: `#` for a magnitude, `:` for `..`, `$` for the end, `?` if invalid, else the symbol."""
    text: str
    start: int


def _make_error(index: int, cause: str) -> InputError:
    return InputError(f"at character {index + 1}: {cause}")


def _match_brackets(text: str) -> dict[int, int]:
    """Return the index of the closing bracket for the index of each opening one."""
    closing_indices, stack = {}, []
    for match in re.finditer("[()]", text):
        if match[0] == "(":
            stack.append(match.start())
            if len(stack) > MAX_BRACKET_DEPTH:
                raise _make_error(match.start(), f"brackets nest more than {MAX_BRACKET_DEPTH} levels deep")
        elif stack:
            closing_indices[stack.pop()] = match.start()
    if stack:
        raise _make_error(stack[-1], "'(' has no matching ')'")
    return closing_indices


def _iter_tokens(text: str) -> Iterator[Token]:
    closing_indices, index = _match_brackets(text), 0
    while match := TOKEN_PATTERN.search(text, index):
        (start, index), symbol = match.span(), SYNONYMS.get(match[0], match[0])
        if symbol == "(" and not SET_SYMBOL_PATTERN.search(text, start, closing_indices[start]):
            kind, index = "#", closing_indices[start] + 1
        elif symbol[0] in "0123456789n":
            kind = "#"
        else:
            kind = ":" if symbol == ".." else symbol if symbol in "kℕℤ∪∩−+*(){}," else "?"
        yield Token(kind, text[start:index], start)
    yield Token("$", "", len(text))


class _Parser:
    def __init__(self, text: str, allows_n: bool, is_signed: bool) -> None:
        self._tokens, self._index = list(_iter_tokens(text)), 0
        self._kinds = "".join(token.kind for token in self._tokens)
        self._allows_n, self._is_signed = allows_n, is_signed

    def _accept_token(self, *kinds: str) -> str:
        """Consume the next token and return its kind if that is among `kinds`. Otherwise return ""."""
        if (kind := self._kinds[self._index]) not in kinds:
            return ""
        self._index += 1
        return kind

    def expect_token(self, description: str, *kinds: str) -> Token:
        token = self._tokens[self._index]
        if not self._accept_token(*kinds):
            actual = repr(truncate_text(token.text, 20)) if token.text else "the end"
            raise _make_error(token.start, f"expected {description}, got {actual}")
        return token

    def parse_operation(self, operators: tuple[str, ...] = tuple(OPERATIONS)) -> Expression:
        if not operators:
            return self._parse_operand()
        operands = [self.parse_operation(operators[1:])]
        while self._accept_token(operators[0]):
            operands.append(self.parse_operation(operators[1:]))
        return Operation(operators[0], operands) if len(operands) > 1 else operands[0]

    def _parse_operand(self) -> Expression:
        if self._accept_token("("):
            expression = self.parse_operation()
            self.expect_token("|, &, - or ')'", ")")
            return expression
        return self._parse_list() if self._accept_token("{") else self._parse_progression()

    def _parse_list(self) -> IntervalList:
        intervals: list[tuple[Number | None, Number | None]] = []
        while not self._accept_token("}"):
            if intervals:
                self.expect_token("',' or '}' (a formula needs brackets, as in {(2n+1)..})", ",")
            if len(intervals) == MAX_LIST_LENGTH:
                index = self._tokens[self._index].start
                raise _make_error(index, f"a list has at most {MAX_LIST_LENGTH} items")
            if self._accept_token(":"):
                intervals.append((None, self._parse_number()))
                continue
            low = self._parse_number()
            if not self._accept_token(":"):
                intervals.append((low, low))
            else:
                intervals.append((low, None if self._kinds[self._index] in ",}" else self._parse_number()))
        return IntervalList(intervals)

    def _parse_progression(self) -> Progression:
        sign = self._accept_token(*SIGNS)
        if re.match("#[+−]", self._kinds[self._index : self._index + 2]):
            offset = self._parse_magnitude(sign)
            return Progression(*self._parse_term(self._accept_token(*SIGNS)), offset)
        has_coefficient = self._kinds[self._index] == "#"
        step, domain = self._parse_term(sign)
        # `N - 1` is refused: it is more likely a mistake for `N - {1}` than a shift.
        has_offset = (has_coefficient or domain == "k") and OFFSET_PATTERN.match(self._kinds, self._index)
        return Progression(step, domain, self._parse_number() if has_offset else make_constant(0))

    def _parse_term(self, sign: str) -> tuple[Number, str]:
        step, description = make_constant(-1 if sign == "−" else 1), "a set, such as N, 2k+1 or {1..9}"
        if self._kinds[self._index] == "#":
            step = self._parse_magnitude(sign)
            description = "k, N or Z after a number (a list needs braces, and a formula brackets)"
            self._accept_token("*")
        token = self.expect_token(description, *DOMAINS)
        if token.kind == "ℤ" and not self._is_signed:
            raise _make_error(token.start, 'Z requires family.universe = "integers"')
        return step, token.kind

    def _parse_number(self) -> Number:
        return self._parse_magnitude(self._accept_token(*SIGNS))

    def _parse_magnitude(self, sign: str) -> Number:
        _, text, index = self.expect_token("a number", "#")
        if not self._allows_n and re.search("(?<![a-z])n", text):
            raise _make_error(index, "n is defined only in family.language")
        if text == "n":
            number = Number(int, INCREASING)
        elif text.isdigit():
            if int(text) > MAX_NUMBER:
                raise _make_error(index, "the number exceeds the limit of 10^18")
            number = make_constant(int(text))
        else:
            try:
                number = parse_number(text[1:-1])
            except InputError as error:
                raise _make_error(index, str(error)) from None
        return negate_number(number) if sign == "−" else number


def parse_expression(text: str, allows_n: bool, is_signed: bool) -> Expression:
    """Parse `text`. An InputError names the 1-based character position and the cause."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"expected at most {MAX_EXPRESSION_LENGTH:,} characters, got {len(text):,}")
    parser = _Parser(text, allows_n, is_signed)
    expression = parser.parse_operation()
    parser.expect_token("|, &, - or the end", "$")
    return expression
