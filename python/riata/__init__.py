"""Ridge, lasso and elastic-net regression on tables and arrays. Start with `Model`."""

from riata._native import __version__ as __version__

TYPE_CHECKING = False  # Importing it from `typing` would slow the start of the `riata` command.

if TYPE_CHECKING:
    from riata._api import *
else:
    # The names load on first use, so that the `riata` command starts without NumPy.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        api = import_module("riata._api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'riata' has no attribute {name!r}")
        globals()[name] = getattr(api, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
