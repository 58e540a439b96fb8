"""In every package of Kensan, modules load on first use, and public names refuse Windows."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from kensan.environment import require_supported_platform


class Package(ModuleType):
    """A package whose modules are attributes, as in ``kensan.reference.jtm.models``, without an import."""

    def __getattribute__(self, name: str) -> Any:
        # Not on import: pytest imports Kensan's plugin into every run, whatever it tests.
        if name in super().__getattribute__("__dict__").get("__all__", ()):
            require_supported_platform()
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> ModuleType:
        if not name.isidentifier() or name.startswith("_") or not find_spec(f"{self.__name__}.{name}"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return import_module(f"{self.__name__}.{name}")

    def __setattr__(self, name: str, value: Any) -> None:
        """Python hands each imported sub-package to its parent, which passes this class on."""
        if type(value) is ModuleType and value.__package__ == f"{self.__name__}.{name}":
            value.__class__ = Package
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)
