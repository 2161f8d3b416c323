"""Cuts and definitions. Their text comes from visitors, so it is parsed and walked, never run."""

import ast
import functools
import itertools
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from flavormix_core.data.files.table import Column
from flavormix_core.errors import InputError, quoted

LONGEST, MOST_NODES = 500, 150
ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# ROOT's and NumPy's spellings. As words, they bind less tightly than comparisons, as people expect.
LOGIC = {r"&&?": " and ", r"\|\|?": " or ", r"!(?!=)|~": " not "}


def is_true(values: Any) -> Any:
    return (values != 0) & (values == values)  # NaN is not true


def _counted(values: Any) -> Any:
    if (values == 0).any() and (np.nan_to_num(values) != is_true(values)).any():
        raise InputError(
            "In an expression, count of a column with zeros could mean all jets, or those that "
            "are not zero. Count a comparison, as in count(Jet_pt > 0)."
        )
    return is_true(values)


# By name and number of arguments.
FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    **{
        (name, 1): getattr(np, name)
        for name in [
            "abs",
            "sqrt",
            "exp",
            "log",
            "log10",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
        ]
    },
    ("hypot", 2): np.hypot,
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("bit", 2): lambda flags, place: np.floor(flags / np.power(2.0, place)) % 2 == 1,
    ("where", 3): lambda chosen, first, second: np.where(is_true(chosen), first, second),
}
# Over an event's jets: what is combined, how, and the value for an event without any.
REDUCTIONS: dict[str, tuple[Callable[[Any], Any], np.ufunc, float]] = {
    "sum": (np.nan_to_num, np.add, 0),
    "count": (_counted, np.add, 0),
    "any": (is_true, np.maximum, 0),
    "all": (is_true, np.minimum, 1),
    "min": (np.asarray, np.fmin, np.nan),
    "max": (np.asarray, np.fmax, np.nan),
}
ALLOWED = (
    "Use numbers, columns, + - * / % **, == != < <= > >=, and, or, not, [0] for the first jet, and "
    + ", ".join(dict.fromkeys([*(name for name, _ in FUNCTIONS), *REDUCTIONS]))
    + "."
)
Node = Callable[[Mapping[str, Column]], Column]


@dataclass(frozen=True)
class Expression:
    text: str
    names: tuple[str, ...]  # of the columns that it reads
    floors: tuple[tuple[str, float], ...]  # where it plainly asks for a column above a number
    _root: Node

    def of(self, columns: Mapping[str, Column]) -> Column:
        with np.errstate(all="ignore"):
            return self._root(columns)


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    if len(text) > LONGEST:
        raise InputError(
            f"The expression {quoted(text)} is over {LONGEST} characters. Split it into "
            "definitions (--define)."
        )
    if re.search(r"[!~]\s*[\w.]+\s*([<>]|[=!]=)", text):
        raise InputError(
            f"In the expression {quoted(text)}, C++ and Python would negate different things. "
            "Add parentheses, as in !(nMuon == 1)."
        )
    # Backticks hold names that are not identifiers.
    pieces = text.split("`")
    odd_names = {f"_odd_{i}_": name for i, name in enumerate(pieces[1::2])}
    for index, piece in enumerate(pieces):
        plain = functools.reduce(lambda part, sign: re.sub(sign, LOGIC[sign], part), LOGIC, piece)
        pieces[index] = f" _odd_{index // 2}_ " if index % 2 else plain
    try:
        if "#" in (source := " ".join("".join(pieces).split())) or len(pieces) % 2 == 0:
            raise SyntaxError
        with warnings.catch_warnings(action="error"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError, Warning):
        raise InputError(f"The expression {quoted(text)} cannot be read. {ALLOWED}") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MOST_NODES:
        raise InputError(
            f"The expression {quoted(text)} has too many terms. Split it into definitions "
            "(--define)."
        )
    builder = _Builder(text, odd_names, [])
    root = builder.node(tree)
    if not builder.names:
        raise InputError(
            f"The expression {quoted(text)} names no column. Give one such as nMuon == 1."
        )
    return Expression(text, tuple(dict.fromkeys(builder.names)), tuple(builder.floors(tree)), root)


def parse_definition(text: str) -> tuple[str, Expression]:
    if not (match := re.fullmatch(r"\s*([A-Za-z_][\w.]*)\s*=(?!=)(.*)", text, re.DOTALL)):
        raise InputError(
            f"The definition {quoted(text)} has no name. Give one such as ratio=pb/pc."
        )
    return match[1], parse(match[2].strip())


@dataclass(frozen=True)
class _Builder:
    text: str
    odd_names: dict[str, str]
    names: list[str]

    def node(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=bool() | int() | float() as value) if abs(value) < 1e300:
                return lambda _: Column(float(value))  # type: ignore[arg-type]
            case ast.Name() | ast.Attribute():
                self.names.append(name := self._name(tree))
                return lambda columns: columns[name]
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return self._applied(ARITHMETIC[type(op)], [left, right])
            case ast.UnaryOp(op, operand) if type(op) in ARITHMETIC:
                return self._applied(ARITHMETIC[type(op)], [operand])
            case ast.UnaryOp(ast.Not(), operand):
                return self._applied(lambda value: np.logical_not(is_true(value)), [operand], False)
            case ast.BoolOp(op, values):
                if any(isinstance(value, ast.Constant) for value in values):
                    raise self._refusal(
                        "joins a number by and or or. To test a bit, use bit(flags, 1), from 0."
                    )
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return self._applied(
                    lambda *each: functools.reduce(join, map(is_true, each)), values, False
                )
            case ast.Compare(left, ops, others) if all(type(op) in COMPARISONS for op in ops):
                return self._applied(functools.partial(_chained, ops), [left, *others], False)
            case ast.Call(ast.Name(name), [argument], []) if name in REDUCTIONS:
                return self._over_jets(argument, functools.partial(_reduced, *REDUCTIONS[name]))
            case ast.Call(ast.Name(name), arguments, []) if (name, len(arguments)) in FUNCTIONS:
                return self._applied(FUNCTIONS[name, len(arguments)], arguments)
            case ast.Subscript(value, ast.Constant(int(place))) if place < 1000:
                return self._over_jets(value, functools.partial(_jet_at, int(place)))
        raise self._refusal(f"cannot hold {quoted(ast.unparse(tree))}. {ALLOWED}")

    def floors(self, tree: ast.expr) -> Iterator[tuple[str, float]]:
        for chain in (node for node in ast.walk(tree) if isinstance(node, ast.Compare)):
            sides = itertools.pairwise([chain.left, *chain.comparators])
            for op, pair in zip(chain.ops, sides, strict=True):
                match op, *pair:
                    case (
                        ast.Gt() | ast.GtE(),
                        ast.Name() | ast.Attribute() as name,
                        ast.Constant(int() | float() as low),
                    ) | (
                        ast.Lt() | ast.LtE(),
                        ast.Constant(int() | float() as low),
                        ast.Name() | ast.Attribute() as name,
                    ):
                        yield self._name(name), low

    def _name(self, tree: ast.expr) -> str:
        if isinstance(tree, ast.Attribute):
            return f"{self._name(tree.value)}.{tree.attr}"
        if not isinstance(tree, ast.Name):
            raise self._refusal(f"has a dot that is not part of a name. {ALLOWED}")
        return self.odd_names.get(tree.id, tree.id)

    def _applied(
        self, function: Callable[..., Any], trees: list[ast.expr], in_floats: bool = True
    ) -> Node:
        nodes = list(map(self.node, trees))

        def apply(columns: Mapping[str, Column]) -> Column:
            found = [node(columns) for node in nodes]
            per_jet = next((each for each in found if each.lengths is not None), None)
            values = [self._spread(each, per_jet) for each in found]
            # Whole numbers would wrap around. Constants stay Python's, and take the column's
            # precision.
            worked_out = function(*map(_as_floats, values)) if in_floats else function(*values)
            result: Any = worked_out if np.ndim(worked_out) else float(worked_out)
            return Column(result, per_jet.lengths, per_jet.padded) if per_jet else Column(result)

        return apply

    def _spread(self, column: Column, per_jet: Column | None) -> Any:
        if per_jet is None or per_jet.lengths is None or np.ndim(column.values) == 0:
            return column.values
        if column.lengths is None:
            return np.repeat(column.values, per_jet.lengths)
        if not np.array_equal(column.lengths, per_jet.lengths):
            raise self._refusal(
                "mixes two collections. Reduce one of them, as in count(Muon_pt > 20)."
            )
        return column.values

    def _over_jets(self, tree: ast.expr, function: Callable[[Any, Any], Any]) -> Node:
        node = self.node(tree)

        def apply(columns: Mapping[str, Column]) -> Column:
            if (column := node(columns)).lengths is None:
                raise self._refusal(
                    f"looks for jets in {quoted(ast.unparse(tree))}, which has one value for each "
                    "event."
                )
            return Column(function(column.values, column.lengths))

        return apply

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"The expression {quoted(self.text)} {problem}")


def _as_floats(values: Any) -> Any:
    if not np.ndim(values) or values.dtype.kind == "f":
        return values
    if values.itemsize == 8 and values.max(initial=0) > 2**53:
        raise InputError(
            "An expression does arithmetic on whole numbers of 16 digits or more, which would be "
            "rounded. Use another column."
        )
    return values.astype(float)


def _chained(ops: list[ast.cmpop], *values: Any) -> Any:
    pairs = zip(ops, values, values[1:], strict=False)
    return functools.reduce(np.logical_and, (COMPARISONS[type(op)](a, b) for op, a, b in pairs))


def _reduced(
    taken: Callable[[Any], Any], combine: np.ufunc, empty: float, values: Any, lengths: Any
) -> Any:
    result, filled = np.full(len(lengths), empty, float), lengths > 0
    starts = (np.cumsum(lengths) - lengths)[filled]
    result[filled] = combine.reduceat(taken(values).astype(float), starts)
    return result


def _jet_at(place: int, values: Any, lengths: Any) -> Any:
    result, filled = np.full(len(lengths), np.nan, _as_floats(values[:0]).dtype), lengths > place
    result[filled] = values[(np.cumsum(lengths) - lengths)[filled] + place]
    return result
