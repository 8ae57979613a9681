def add(a, b):
    return a + b


def tax(price):
    return price // 5
