"""Kensan: is this implementation of a topic model or a Gaussian process right?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
