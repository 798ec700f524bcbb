import pytest

from lsqwork.notation import Scope, parse_with_inference
from lsqwork.verification import Context, is_nonnegative, is_positive, is_positive_semidefinite, verify

SCOPE = Scope().declare(
    "A: matrix m x n; B: matrix n x n; P: positive-definite matrix n x n; W: positive diagonal matrix m x m;"
    "Z: complex matrix m x n; x: vector n; s: sequence n; w: positive sequence n; a, b: scalar; z: complex scalar;"
    "p: positive scalar; q: nonnegative scalar"
)


def parse_term(text):
    return parse_with_inference(text, SCOPE).term


POSITIVE = "2|pi|exp(a)|p|w_1|p + a^2|2 p|p/2|sqrt(p)|p^3|sum(w_i)|wbar"
NONNEGATIVE = (
    "0|q|a^2|a^4|abs(z)^2|a^2 + b^2|a^2 + q|a a p|a^2/p|p a^2|abs(a) - a|a + abs(a)|sum(s_i^2)|sum_{i=2}^n w_i|"
    "sum_{i=1}^{n-1} w_i|x^T x|x^T P x|tr(A^T A)|norm(x)|q^3"
)
INDEFINITE = (
    "a|-p|a^3|a^5|a^-1|z^2|z z|a p|a a a|p + a|a/p|p/a|abs(a) - b|sum(s_i)|s_1|x^T B x|tr(B)|sin(a)|(a - p)^3|a^p"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, (True, True)) for text in POSITIVE.split("|")),
        *((text, (True, False)) for text in NONNEGATIVE.split("|")),
        *((text, (False, False)) for text in INDEFINITE.split("|")),
    ],
)
def test_sign_of_a_scalar(text, expected):
    term = parse_term(text)
    assert (is_nonnegative(term), is_positive(term)) == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("P|W|I_n|p I_n|A^T A + p I_n|P^-1|P/p", (True, True)),
        ("A^T A|A^T W A|Z^H Z|(A B)^T A B|A^T A + B^T B|q P|A^T A/p|B P B^T", (True, False)),
        ("B|B B|P + B|Z^T Z|a P|P/a|B^T B B|B^-1|diag(s)|P B^T B", (False, False)),
    ],
)
def test_definiteness_of_a_matrix(texts, expected):
    for text in texts.split("|"):
        assert (is_positive_semidefinite(parse_term(text)), is_positive(parse_term(text))) == expected, text


@pytest.mark.parametrize(
    ("claim", "hypothesis", "status"),
    [
        ("a^2 + b^2 > 0", None, "undecided"),
        ("a^2 + b^2 != 0", None, "undecided"),
        ("b <= b + a^2", None, "proved"),
        ("b < b + p", None, "proved"),
        ("a b^2 >= 0", "a >= 0", "proved"),
        ("a b^2 >= 0", "a <= 0", "refuted"),
        ("a^2 - 2 a b + b^2 >= 0", "p = a^2", "undecided"),
        ("a >= b", "a = b + p^2", "proved"),
    ],
)
def test_inequality_is_proved_only_by_a_certificate(claim, hypothesis, status):
    context = Context(hypotheses=(parse_term(hypothesis),) if hypothesis else ())
    assert verify(parse_term(claim), context).status == status
