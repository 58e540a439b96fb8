"""Kensan: is this implementation of a topic model or a Gaussian process right?"""

import sys

import lazy_loader

from kensan.environment import give_pytensor_a_folder
from kensan.packages import Package

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
sys.modules[__name__].__class__ = Package
give_pytensor_a_folder()
