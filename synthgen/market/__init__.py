"""Reading bars into a clean History. Names load on first use, so that generation imports neither pandas nor numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synthgen.market.history import History
    from synthgen.market.options import ReadOptions
    from synthgen.market.reading import read_history

__all__ = ["History", "ReadOptions", "read_history"]
_MODULES = {"History": "history", "ReadOptions": "options", "read_history": "reading"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
