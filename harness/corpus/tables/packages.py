"""Lists the readers of the statistics packages SPSS, Stata and R. Their libraries are imported only for such a file."""

from collections.abc import Callable
from pathlib import Path

from .columnar import Columnar


def _spss(path: Path, encoding: str | None) -> dict[str, Columnar]:
    from .spss_stata_tables import spss_table

    return spss_table(path, encoding)


def _stata(path: Path, encoding: str | None) -> dict[str, Columnar]:
    from .spss_stata_tables import stata_table

    return stata_table(path, encoding)


def _r(path: Path, encoding: str | None) -> dict[str, Columnar]:
    from .r_tables import r_tables

    return r_tables(path, encoding)


# The function that returns a file's tables by name, from its path and any encoding that was given, by its suffix.
PACKAGE_READERS: dict[str, Callable[[Path, str | None], dict[str, Columnar]]] = {
    **dict.fromkeys((".sav", ".zsav"), _spss),
    ".dta": _stata,
    **dict.fromkeys((".rds", ".rda", ".rdata"), _r),
}
