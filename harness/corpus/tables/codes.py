"""Finds the values of an outcome or a control that are probably no real answers: missing codes and wild values.

A missing code is a number such as -99 or 999 that stands for "no answer". A wild value, such as an age of 960, lies
further from the other values than even a long tail would put it.
"""

import re
import shlex
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import InDoubt
from . import values
from .cells import as_text

# Surveys code "no answer" as a number such as -1, 8, -9, 77, 98 or 999.
_CODE = re.compile(r"-1|-?([7-9]|9+[6-9]|6{2,}|7{2,}|8{2,})")
# A scale from -1 to 1 that has more values than this would also have some between -1 and 0.
MAX_VALUES_WITHOUT_NEGATIVES = 5
# A code lies beyond the ordinary values by at least this share of their range.
MIN_CODE_GAP = 0.2
# A gap is no accident if its probability is below this. Nines alone are the commonest codes, and need less evidence.
BY_CHANCE = 0.001
NINES_BY_CHANCE = 0.005
# At most this share of the units, and this many distinct values, can be wild at one end of a column.
MAX_WILD_SHARE = 0.1
MAX_WILD_VALUES = 10
# A wild value lies beyond the ordinary values by more than this many times their range.
MIN_WILD_RANGES = 2
# It also lies more than this many of the scale's steps beyond them, so no point of a rating scale is ever wild.
MIN_WILD_STEPS = 10
# Among n lognormal values, the logarithms of the highest two rarely differ by more than
# LOGNORMAL_GAP + SMALL_SAMPLE_GAP / sqrt(n) sigmas. Both numbers were set by simulation.
LOGNORMAL_GAP = 1.7
SMALL_SAMPLE_GAP = 7
# A positive number below this is an ordinary value of many columns, so it should be declared missing in one only.
SMALLEST_UNUSUAL_CODE = 99


def refuse_suspect_values(columns: Mapping[str, pd.Series], card: CorpusCard) -> None:
    """Refuse the first of these named columns that has a missing code or a wild value which the card does not settle.

    A column holds floats, or the names of classes.
    """
    numbers = {name: _as_numbers(column) for name, column in columns.items()}
    suspects = {name: _suspect_values(column.to_numpy()) for name, column in numbers.items()}
    for name, column in numbers.items():
        real = values.as_floats(values.declared_for(name, card.real_values))
        if name == card.outcome:
            real += values.as_floats(card.classes)
        if found := [value for value in suspects[name] if value not in real]:
            ordinary_elsewhere = any(
                (numbers[other].isin(found) & ~numbers[other].isin(suspects[other])).any() for other in numbers
            )
            raise _refusal(name, column, found, card, for_one_column=ordinary_elsewhere)


def _refusal(name: str, column: pd.Series, found: list[float], card: CorpusCard, *, for_one_column: bool) -> InDoubt:
    """Make the error that names the values which were `found` in a column, and the two flags that settle them."""
    written = [np.format_float_positional(value, trim="-") for value in found]
    others = column[~column.isin(found)]
    rest = "names" if others.isna().any() else f"from {others.min():.10g} to {others.max():.10g}"
    for_one_column = for_one_column or any(0 <= value < SMALLEST_UNUSUAL_CODE for value in found)
    # Commas separate the values of --missing, so it cannot name a column that has one.
    prefix = f"{name}=" if for_one_column and "," not in name else ""
    missing = ",".join(prefix + value for value in written)
    return InDoubt(
        f"The column {name!r} is {' or '.join(written)} for {len(column) - len(others):,} of its {len(column):,} "
        f"values, and the others are {rest}. That looks like a code for no answer, or a mistake.\n"
        f"To leave those out, pass --missing {shlex.quote(missing)}. If they are real, pass --real-value "
        f"{','.join(written)}.",
        as_it_is={"real_values": (*card.real_values, *written)},
    )


def _as_numbers(column: pd.Series) -> pd.Series:
    """Return a column's given values as floats, with NaN for each name of a class that is not a number."""
    given = column.dropna()
    if pd.api.types.is_numeric_dtype(given):
        return given.astype(float)
    return given.map({cell: next(iter(values.as_floats([as_text(cell)])), np.nan) for cell in set(given)}).astype(float)


def _suspect_values(column: np.ndarray) -> list[float]:
    """List the missing codes and the wild values of a column, in which NaN stands for a class that has a name."""
    numbers = np.sort(column[np.isfinite(column)])
    distinct = np.unique(numbers)
    codes = np.array([value for value in distinct[distinct % 1 == 0] if _CODE.fullmatch(f"{value:.0f}")])
    if np.isnan(column).any() and len(distinct) - len(codes) < 2:
        # Nearly all classes have names, so there is no scale to compare with. But single digits, such as 7
        # and 9, are real classes if there are several of them.
        has_several_digit_classes = np.sum((distinct >= 0) & (distinct < 10)) > 1
        return [float(code) for code in codes if not (has_several_digit_classes and -1 <= code < 10)]
    # "-0" is a small negative number that was rounded, so it shows that the scale goes on below 0.
    has_negative_zero = np.signbit(numbers[numbers == 0]).any()
    found = _negative_codes(distinct, codes[codes != -1] if has_negative_zero else codes)
    for sign in (1, -1):
        rest = np.sort(sign * numbers[~np.isin(numbers, found)])
        found += [sign * value for value in _high_codes(rest, np.sort(sign * codes))]
    for sign in (1, -1):
        rest = np.sort(sign * numbers[~np.isin(numbers, found)])
        found += [sign * value for value in _high_wild_values(rest)]
    return sorted(map(float, found))


def _negative_codes(distinct: np.ndarray, codes: np.ndarray) -> list[float]:
    """List a column's negative values if all of them have the digits of `codes`, and its scale starts at 0 or above."""
    negative = distinct[distinct < 0]
    scale = distinct[(distinct >= 0) & ~np.isin(distinct, codes)]
    # Reasons for no answer are also numbered -1, -2, -3. Those are sure to be codes only if the scale starts far above.
    starts_far_above = len(scale) > 1 and scale[0] > max(MIN_WILD_STEPS * _step(scale), MIN_CODE_GAP * np.ptp(scale))
    is_code = np.isin(negative, codes) | (starts_far_above & np.isin(negative, range(-9, 0)))
    if len(negative) == len(distinct) or not is_code.all():
        return []
    from_minus_one_to_one = scale.max(initial=0) <= 1 and len(scale) <= MAX_VALUES_WITHOUT_NEGATIVES
    return [value for value in negative if not (value == -1 and from_minus_one_to_one)]


def _high_codes(ascending: np.ndarray, codes: np.ndarray) -> list[float]:
    """List the highest values of a column if they all have the digits of `codes`, and a gap parts them from the rest.

    A small sample has gaps too. So the gap counts only if it is unlikely that all the units at its two edges would
    have missed the points in between.
    """
    for code in codes[(codes > 1) & np.isin(codes, ascending)]:
        ordinary, beyond = ascending[ascending < code], ascending[ascending >= code]
        if not len(ordinary) or not np.isin(beyond, codes).all():
            continue
        top = ordinary[-1]
        # Where most people give 7, 8 or 9, or 97, 98 or 99, those are the scale's own values.
        mostly_high = len(beyond) > len(ordinary) and (code < 10 or code < 2 * top)
        if mostly_high or code - top < MIN_CODE_GAP * (top - ordinary[0]):
            continue
        step = max(1, _step(ordinary))
        at_the_edges = np.sum(ordinary > top - step) + np.sum(beyond == code)
        # Each of these units fell on one of the gap's two edges, out of all the points from one edge to the other.
        chance = min(1, 2 / (1 + (code - top) / step)) ** at_the_edges
        if chance < (NINES_BY_CHANCE if set(f"{code:.0f}") == {"9"} else BY_CHANCE):
            return list(np.unique(beyond))
    return []


def _high_wild_values(ascending: np.ndarray) -> list[float]:
    """List the highest values of a column if a gap parts them from the rest that even a long tail would not leave."""
    most_wild = max(1, int(MAX_WILD_SHARE * len(ascending)))
    for lowest_wild in np.unique(ascending[-most_wild:])[-MAX_WILD_VALUES:]:
        ordinary = ascending[ascending < lowest_wild]
        step = _step(ordinary)
        if not step or len(ascending) - len(ordinary) > most_wild:
            continue
        # The range leaves out the lowest values, since some of those may be wild too.
        bottom, top = ordinary[most_wild - 1], ordinary[-1]
        far = lowest_wild - top > max(MIN_WILD_RANGES * (top - bottom), MIN_WILD_STEPS * step)
        if far and _is_beyond_lognormal(lowest_wild, ordinary[ordinary > bottom], origin=min(0, bottom - step)):
            return list(np.unique(ascending[len(ordinary) :]))
    return []


def _is_beyond_lognormal(value: float, ordinary: np.ndarray, origin: float) -> bool:
    """Tell whether a value is too far above the `ordinary` ones to be the next in a lognormal tail from `origin`."""
    if not len(ordinary):
        return True
    logs = np.log(ordinary - origin)
    upper_half = logs[logs >= np.median(logs)] - np.median(logs)
    sigma = np.sqrt(np.mean(upper_half**2))
    allowed_sigmas = LOGNORMAL_GAP + SMALL_SAMPLE_GAP / np.sqrt(len(ordinary))
    return bool(np.log(value - origin) - logs.max() > allowed_sigmas * sigma)


def _step(numbers: np.ndarray) -> float:
    """Return the usual distance between neighbouring values of a scale, or 0 if it has only one value."""
    distances = np.diff(np.unique(numbers))
    return float(np.median(distances)) if len(distances) else 0
