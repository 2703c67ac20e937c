"""Lets results, tables and figures show themselves as HTML in a notebook."""

import pkgutil


class Displayed:
    """A mixin for values that a notebook shows as HTML."""

    def _repr_html_(self) -> str:
        # The renderer is looked up by name, because it imports the classes that use this mixin, and is slow to import.
        return str(pkgutil.resolve_name("harness.output.notebook:as_html")(self))
