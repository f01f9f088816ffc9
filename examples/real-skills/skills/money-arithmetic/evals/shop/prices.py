"""Amounts are in cents."""


def tax(amount, percent):
    return int(amount * percent / 100)


def discounted(amount, percent):
    return int(amount * (1 - percent / 100))


def instalments(amount, count):
    return [amount // count] * count
