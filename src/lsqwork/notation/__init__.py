"""Mathematical notation: one parser for plain text, Unicode and LaTeX, and one printer."""

from lsqwork.notation.frontend import ParseResult, parse, parse_with_inference
from lsqwork.notation.namespace import canonicalize_name
from lsqwork.notation.numpy_printer import format_numpy
from lsqwork.notation.printer import format_term
from lsqwork.notation.profiles import PROFILES, build_symbol_renaming
from lsqwork.notation.renaming import apply_renaming
from lsqwork.notation.scope import Scope, pair_moments
from lsqwork.notation.scope_inference import infer_scope
from lsqwork.notation.shape_errors import format_shape

__all__ = [
    "PROFILES", "ParseResult", "Scope", "apply_renaming", "build_symbol_renaming", "canonicalize_name", "format_numpy",
    "format_shape", "format_term", "infer_scope", "pair_moments", "parse", "parse_with_inference",
]  # fmt: skip
