"""Foldry's compiler in this process. Use it through `foldry.Client()`, with no server named."""

from foldry_native._engine import Source, inspect

__all__ = ["Source", "inspect"]
