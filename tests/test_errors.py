import pickle

import pytest

import lsqwork

POINTS = b"x,y\n1,3\n2,4\n3,9\n"


@pytest.mark.parametrize(
    ("data", "options", "expected_option"),
    [
        (b"x\ty\n1,200\t3\n2,400\t4\n3,100\t9\n", {}, "decimal"),
        (b"x,y\n1,3\n2,4\n4,9\n7,16\n14,32\n", {"rows": "all"}, "rows"),
        (b"\n" + POINTS, {"header": 1}, "header"),
        (POINTS, {"encoding": "utf-9"}, "encoding"),
        (POINTS, {"delimiter": "ab"}, "delimiter"),
        (POINTS, {"ridge": ""}, "ridge"),
        (POINTS, {"lasso": -1}, "lasso"),
        (POINTS, {"weights": "w"}, "weights"),
        (POINTS, {"predict": "many"}, "predict"),
        (POINTS, {"confidence": "high"}, "confidence"),
        (POINTS, {"penalize_intercept": True}, "penalize_intercept"),
        (POINTS, {"digits": 0}, "digits"),
        (POINTS, {"sigma": "0"}, "sigma"),
        (POINTS, {"sigma": "1 +"}, "sigma"),
        (POINTS, {"robust": "hc9"}, "robust"),
        (POINTS, {"compare": "y ~ x"}, "compare"),
        (POINTS, {"derived": "2 slope"}, "derived"),
        (POINTS, {"test_data": b"a,b\n1,2\n3,5\n"}, "test_data"),
        (b"", {}, None),
    ],
)
def test_an_error_names_the_option_that_it_concerns(data, options, expected_option):
    with pytest.raises(lsqwork.InputError) as caught:
        lsqwork.fit(data, **options)
    assert pickle.loads(pickle.dumps(caught.value)).option == expected_option
