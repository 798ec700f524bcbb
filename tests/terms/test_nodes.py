import pickle
from typing import get_args

from lsqwork.notation import Scope, parse
from lsqwork.terms import nodes


def test_union_lists_every_node_class():
    bases = {nodes.Term, nodes.Leaf, nodes.Matrix.__base__}
    classes = {*base.__subclasses__() for base in bases} - bases
    assert set(get_args(nodes.Node.__value__)) == classes


def test_unpickled_term_is_interned():
    original = parse("sum((y_i - a x_i)^2)", Scope().declare("x, y: sequence n"))
    assert pickle.loads(pickle.dumps(original)) is original
