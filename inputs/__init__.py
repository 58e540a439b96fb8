"""What the reference and the fast code are both given: plain descriptions with no arithmetic."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["examples", "hyperpriors", "kernels", "means"])
