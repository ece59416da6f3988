"""Spends its time in numpy, which calls back."""

import numpy
from work import repeat, spin


def sort():
    values = numpy.random.default_rng(1).random(200_000)
    repeat(0.2, lambda: values.copy().sort(kind="stable"))


def element(value):
    return spin(0.01)


def apply():
    numpy.frompyfunc(element, 1, 1)(numpy.arange(10))


sort()
apply()
