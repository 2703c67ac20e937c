"""How a value shows itself in a notebook. Its class lies below `output`, which is imported only when one asks."""

import pkgutil


class Displayed:
    def _repr_html_(self) -> str:
        return str(pkgutil.resolve_name("harness.output.notebook:as_html")(self))
