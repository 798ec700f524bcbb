"""Shape error messages that show only the sizes that the user wrote."""

from collections.abc import Callable, Iterable

from lsqwork.i18n import Message
from lsqwork.notation.lexer import tokenize
from lsqwork.notation.namespace import Namespace
from lsqwork.terms import SCALAR, Dimension, Shape, ShapeError, Symbol, get_free_symbols, get_size_symbols


def describe_shape(shape: Shape) -> Message:
    """Return the kind of `shape` without its sizes, such as "a column vector"."""
    rows, columns = shape
    matrix_kind = "square" if rows == columns else "matrix"
    kind = "scalar" if shape == SCALAR else "column" if columns == 1 else "row" if rows == 1 else matrix_kind
    return Message(f"maths.shape.kind.{kind}")


def describe_shapes(error: ShapeError, is_hidden: Callable[[Dimension], bool]) -> ShapeError:
    """Return `error` with each shape that has a size satisfying `is_hidden` replaced by its kind."""
    values = dict(error.detail.values)
    shapes = {name: value for name, value in values.items() if isinstance(value, Shape)}
    hidden = {name: describe_shape(shape) for name, shape in shapes.items() if any(map(is_hidden, shape))}
    if not hidden:
        return error
    kinds = hidden | {name: describe_shape(shape) for name, shape in shapes.items() if shape == SCALAR}
    if len(shapes) == 2 and len({describe_shape(shape).key for shape in shapes.values()}) == 1:
        name = list(hidden)[-1]
        kinds[name] = Message("maths.shape.kind.other-size", kind=kinds[name])
    return ShapeError(error.term, error.detail.key.removeprefix("maths.shape."), **values | kinds)


def format_shape(shape: Shape, text: str, scope: Namespace) -> Shape | Message:
    """Return `shape` if its sizes occur in `text` or are declared in `scope`, and its kind otherwise."""
    return describe_shape(shape) if any(_is_inferred(size, text, scope) for size in shape) else shape


def _is_inferred(size: Dimension, text: str, scope: Namespace) -> bool:
    written_names = {*scope.names, *(token.text for token in tokenize(text, scope.reserved_names))}
    return any(symbol.name not in written_names for symbol in get_size_symbols(size))


def explain_shape_error(error: ShapeError, text: str, scope: Namespace, inferred: Iterable[Symbol]) -> ShapeError:
    """Hide the sizes in `error` that are in neither `text` nor `scope`, and list the `inferred` arrays it involves."""
    error = describe_shapes(error, lambda size: _is_inferred(size, text, scope))
    names = [
        Message("maths.shape.inferred-name", name=symbol.name, kind=describe_shape(symbol.shape))
        for symbol in inferred
        if symbol.shape != SCALAR and symbol in get_free_symbols(error.term)
    ]
    return ShapeError(error.term, "inferred", message=error.detail, names=names) if names else error
