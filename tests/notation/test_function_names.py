import pytest

from lsqwork.errors import InputError
from lsqwork.notation import Scope, parse, parse_with_inference


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        *[("lgo", "log"), ("sqr", "sqrt"), ("sqtr", "sqrt"), ("epx", "exp"), ("dte", "det"), ("nrom", "norm")],
        *[("Log", "log"), ("DET", "det"), ("expp", "exp"), ("ssum", "sum"), ("smu", "sum"), ("In", "ln")],
        *[("trce", "trace"), ("lof", "log"), ("dey", "det"), ("cost", "cos"), ("inverse", "inv"), ("l2norm", "norm2")],
        *[(name, None) for name in "erf foo relu sigmoid softmax logit arcsin asin log1p exp2 cot vec".split()],
    ],
)
def test_unknown_function_is_an_error_with_a_suggestion(name, suggestion):
    for text in (f"{name}(x^T x)", f"1 + 2{name}(det(X))", rf"a {name}\left(x\right)", f"x^T{name}(x)"):
        with pytest.raises(InputError) as caught:
            parse_with_inference(text)
        span = caught.value.span
        assert text[span.start : span.end].endswith(name)
        assert "Unknown function" in str(caught.value)
        assert not suggestion or text.startswith("x^T") or f"Did you mean '{suggestion}'" in str(caught.value)


@pytest.mark.parametrize("text", ["lgo (x)", "lgo det(X)", r"\operatorname{lgo}(x)", "ｌｇｏ（x）", "lgo{x}"])
def test_misspelling_is_detected_in_every_call_syntax(text):
    with pytest.raises(InputError, match="Did you mean 'log'"):
        parse(text)


@pytest.mark.parametrize(
    "factors",
    [
        "a x",
        "n b",
        "b x_i ",
        "a b x",
        "n xbar",
        "A B",
        "X^T X",
        "u v w",
        "p q",
        "lambda x",
        "n log",
        "r cos",
        "D diag",
        "x_i y_i ",
    ],
)
def test_plausible_letters_are_a_product(factors):
    assert parse(factors.replace(" ", "") + "(x + 1)") == parse(factors + "(x + 1)")


def test_declared_letters_and_variables_are_a_product():
    scope = Scope().declare("s, q, r: scalar")
    assert parse("sqr(x + 1)", scope) == parse("s q r (x + 1)", scope)
    assert parse_with_inference("asin(x)", unknowns=["a"]).term == parse_with_inference("a sin(x)").term


@pytest.mark.parametrize("text", ["norm3(v)", "norm_p(v)", "norminf(v)", "norm1(v, 2)"])
def test_unsupported_norm_is_an_error(text):
    with pytest.raises(InputError):
        parse(text)
