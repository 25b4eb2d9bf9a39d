"""Parses search conditions such as `mu < 0.4 and round > 1000`, and evaluates them on chunks."""

import ast
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from timelygen.engine.common.arrays import BoolArray
from timelygen.engine.common.errors import InputError, make_unknown_name_error
from timelygen.engine.common.limits import MAX_FORMULA_LENGTH
from timelygen.engine.common.text import truncate_text
from timelygen.engine.profiles.formula import MAX_DEPTH, OPERATORS
from timelygen.engine.records.chunk import Chunk, Move, Verdict
from timelygen.engine.records.totals import RATIOS, TOTAL_NAMES, compute_ratio_series

from ..storage.state_columns import STATE_PREFIX
from ..storage.trace import Trace
from .fields import (
    LANGUAGE_FIELDS,
    QUOTED,
    STATE_FIELD,
    STRING_FIELDS,
    Query,
    decode_numbers,
    make_language_query,
    make_string_query,
    parse_state_literal,
    resolve_field,
    unquote_text,
)

MAX_CONSTANT = 1e300
MAX_EXACT_FLOAT = 2**53
FIELD = rf"{STATE_FIELD}|\b(?:{'|'.join(STRING_FIELDS + LANGUAGE_FIELDS)})\b"
BARE_VALUE = r"""(?:[^\s()<>="']|\((?:[^()]|\([^()]*\))*\))(?:[^()<>="]|\((?:[^()]|\([^()]*\))*\))*?"""
TERM_PATTERN = re.compile(
    rf"\bchanged\(\s*(?P<changed>{STATE_FIELD})\s*\)"
    rf"|(?P<lead>(?:^|\(|\b(?:and|or|not)\s)\s*)(?P<field>{FIELD})\s*(?P<operator>==?|!=|≠)\s*"
    rf"(?P<value>{QUOTED}|{BARE_VALUE})(?=\s*(?:$|\))|\s+(?:and|or)\b)"
    rf"|(?P<state>{STATE_FIELD})",
    re.IGNORECASE,
)
"""The terms that are not Python or are case-sensitive. A placeholder name replaces each before parsing."""
SYMBOL_REPLACEMENTS = str.maketrans({"μ": "mu", "≤": "<=", "≥": ">=", "≠": "!=", "^": "**"})
RATIO_VARIABLES = {name: name for name in RATIOS} | {"h": "hallucination_rate"}
INTEGER_VARIABLES = (*TOTAL_NAMES, "rank", "revealed_rank", "source")
ENUM_MEMBERS: dict[str, dict[str, Any]] = {
    "move": dict(Move.__members__),
    "verdict": dict(Verdict.__members__),
}
BOOLEAN_VARIABLES = {"speculation": "move", "substitute": "move", "hallucination": "verdict"}
"""The enum members that are conditions by themselves, each with its column."""
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: lambda left, right: (left < right) | (left > right),  # False for NaN, an undefined gauge.
}


def parse_condition(text: str, trace: Trace) -> Query:
    """Return a function that evaluates the condition `text` for each round of a chunk of `trace`."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"a condition must have at most {MAX_FORMULA_LENGTH} characters, got {len(text):,}")
    return _ConditionParser(trace).parse_condition(text)


class _Term(NamedTuple):
    text: str
    query: Query
    state_name: str = ""
    """The column, if the term is a state value, which is also a number."""


class _ConditionParser:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._terms = trace, dict[str, _Term]()

    def parse_condition(self, text: str) -> Query:
        return self._compile_source(TERM_PATTERN.sub(self._replace_term, text), text)

    def _compile_source(self, source: str, text: str) -> Query:
        source = re.sub(r"(?<=\d),(?=\d{3}\b)", "", source.lower().translate(SYMBOL_REPLACEMENTS))
        try:
            tree = ast.parse(re.sub(r"(?<![<>=!])=(?!=)", "==", source.strip()), mode="eval").body
        except (SyntaxError, ValueError):
            raise InputError(
                f"query {truncate_text(text)!r} is neither a string of this game nor a condition"
            ) from None

        def match_rounds(chunk: Chunk) -> BoolArray:
            with np.errstate(all="ignore"):
                mask = _ConditionEvaluator(self._trace, chunk, self._terms).evaluate_boolean(tree, 0)
                return np.broadcast_to(mask, chunk.round_count)

        if self._trace.rounds:
            match_rounds(self._trace.get_chunk(0))  # Report an invalid expression at parse time.
        return match_rounds

    def _add_term(self, term: _Term) -> str:
        self._terms[placeholder := f"_term{len(self._terms)}_"] = term
        return placeholder

    def _replace_state(self, match: re.Match[str]) -> str:
        name = resolve_field(match[0], self._trace)
        return self._add_term(
            _Term(match[0], lambda chunk: self._trace.get_state_runs(name, chunk).get_mask(bool), name)
        )

    def _replace_states(self, text: str) -> str:
        return re.sub(STATE_FIELD, self._replace_state, text, flags=re.IGNORECASE)

    def _replace_term(self, match: re.Match[str]) -> str:
        if match["state"]:
            return self._replace_state(match)
        if match["changed"]:
            name = resolve_field(match["changed"], self._trace)
            return self._add_term(
                _Term(match[0], lambda chunk: self._trace.get_state_runs(name, chunk).get_change_mask())
            )
        query = self._parse_equality(match["field"], match["value"], match["operator"] in ("!=", "≠"))
        return match["lead"] + self._add_term(_Term(match[0].removeprefix(match["lead"]), query))

    def _parse_equality(self, field: str, value: str, is_negated: bool) -> Query:
        """Parse `field = value`, where `value` is a literal or a numeric expression."""
        trace, name, quoted = self._trace, resolve_field(field, self._trace), unquote_text(value)
        text, queries = value if quoted is None else quoted, list[Query]()
        if re.fullmatch(STATE_FIELD, value, re.IGNORECASE) and name.startswith(STATE_PREFIX):
            other = resolve_field(value, trace)
            queries.append(
                lambda chunk: np.equal(
                    *(trace.get_state_runs(key, chunk).get_values() for key in (name, other))
                )
            )
        elif name in STRING_FIELDS:
            try:
                queries.append(make_string_query(text, trace, (name,)))
            except InputError:
                if quoted is not None or trace.header.strings["kind"] == "words":
                    raise
                queries.append(self._compile_source(self._replace_states(f"{field} = {value}"), value))
        else:
            if name in LANGUAGE_FIELDS:
                if not value.isdecimal():
                    queries.append(make_language_query(text, name, trace))
            else:
                literals = parse_state_literal(value) if quoted is None else [quoted]
                queries.append(
                    lambda chunk: trace.get_state_runs(name, chunk).get_mask(literals.__contains__)
                )
            # A state value is compared with an integer literal above, without rounding.
            if quoted is None and (name in LANGUAGE_FIELDS or not value.isdecimal()):
                source = self._replace_states(f"{field} = {value}")
                with suppress(InputError):
                    queries.append(self._compile_source(source, value))
        if not queries:
            raise InputError(f"{truncate_text(value)!r} is not a valid value of {name}")
        return lambda chunk: reduce(operator.or_, (query(chunk) for query in queries)) ^ is_negated


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"the condition exceeds the maximum nesting depth of {MAX_DEPTH}")


class _ConditionEvaluator:
    def __init__(self, trace: Trace, chunk: Chunk, terms: dict[str, _Term]) -> None:
        self._trace, self._chunk, self._terms = trace, chunk, terms

    def _format_node(self, node: ast.expr) -> str:
        text = ast.unparse(node)
        for placeholder, term in self._terms.items():
            text = text.replace(placeholder, term.text)
        return repr(truncate_text(text))

    def _evaluate_operand(self, node: ast.expr, depth: int) -> Any:
        """Evaluate an operand of arithmetic, which would be incorrect on a rounded string."""
        values = self.evaluate_number(node, depth)
        if isinstance(node, ast.Name) and node.id in STRING_FIELDS and values.max() >= MAX_EXACT_FLOAT:
            t = self._chunk.first_round + int((values >= MAX_EXACT_FLOAT).argmax())
            raise InputError(f"arithmetic requires {node.id} < 2^53, which is false in round {t:,}")
        return values

    def evaluate_boolean(self, node: ast.expr, depth: int) -> Any:
        _check_depth(depth)
        match node:
            case ast.BoolOp(op, operands):
                combine = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(combine, [self.evaluate_boolean(operand, depth + 1) for operand in operands])
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.evaluate_boolean(operand, depth + 1)
            case ast.Name(name) if name in self._terms:
                return self._terms[name].query(self._chunk)
            case ast.Name(member) if member in BOOLEAN_VARIABLES:
                column = BOOLEAN_VARIABLES[member]
                return self._chunk[column] == ENUM_MEMBERS[column][member].value
            case ast.Compare(ast.Name(column), [ast.Eq() | ast.NotEq() as op], [right]) if (
                column in ENUM_MEMBERS
            ):
                if (member := ast.unparse(right).strip("'")) not in ENUM_MEMBERS[column]:
                    raise make_unknown_name_error(column, member, ENUM_MEMBERS[column])
                return COMPARISONS[type(op)](self._chunk[column], ENUM_MEMBERS[column][member].value)
            case ast.Compare(left, ops, comparators) if all(type(op) in COMPARISONS for op in ops):
                pairs = pairwise(self.evaluate_number(operand, depth + 1) for operand in (left, *comparators))
                return reduce(operator.and_, (COMPARISONS[type(op)](*next(pairs)) for op in ops))
        raise InputError(f"{self._format_node(node)} is not a condition, such as mu < 0.4 or verdict = late")

    def evaluate_number(self, node: ast.expr, depth: int) -> Any:
        _check_depth(depth)
        match node:
            case ast.Constant(int(value) | float(value)):
                if value >= MAX_CONSTANT:
                    raise InputError(
                        f"a constant must be less than {MAX_CONSTANT:g}, got {truncate_text(str(value))}"
                    )
                return np.float64(value)
            case ast.Name(name) if name in RATIO_VARIABLES:
                ratio = RATIO_VARIABLES[name]
                totals = {
                    total: self._trace.get_chunk_values(total, self._chunk) for total in set(RATIOS[ratio])
                }
                return compute_ratio_series(ratio, totals)
            case ast.Name(name) if name in INTEGER_VARIABLES:
                return self._trace.get_chunk_values(name, self._chunk).astype(np.float64)
            case ast.Name(name) if name in STRING_FIELDS:
                return decode_numbers(self._chunk, name)
            case ast.Name(name) if name in self._terms and self._terms[name].state_name:
                return self._trace.get_state_runs(self._terms[name].state_name, self._chunk).get_numbers()
            case ast.Name(name) if name not in (*ENUM_MEMBERS, *BOOLEAN_VARIABLES, *self._terms):
                raise make_unknown_name_error(
                    "name", name, [*RATIO_VARIABLES, *INTEGER_VARIABLES, *STRING_FIELDS, *ENUM_MEMBERS]
                )
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operation: Any = OPERATORS[type(op)]
                return operation(*(self._evaluate_operand(operand, depth + 1) for operand in (left, right)))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.evaluate_number(operand, depth + 1)
        raise InputError(f"{self._format_node(node)} is not a numeric expression")
