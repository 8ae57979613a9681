from shop import add, tax


def test_add():
    assert add(1, 2) == 3


def test_tax():
    assert tax(10) == 2


def test_broken():
    assert tax(10) == 3
