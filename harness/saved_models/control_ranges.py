"""Finds the people whose numeric control lies so far outside the training values that a saved model cannot score them.

The controls' model is a straight line, so a year of birth in place of an age, or a missing code, gives an absurd score.
A model is shared, so it does not keep the lowest and highest training value, each of which is one person's. It keeps
limits that are a round number of SDs from the mean.
"""

from collections.abc import Iterator

import numpy as np

from ..api.context import Context
from ..api.units import Units
from ..corpus.covariates import levels_of
from ..corpus.flow import FAR_CONTROL
from ..corpus.reading import Reading
from ..corpus.tables.values import as_floats, declared_for
from ..results.model import ControlRange, StoredModel

# A limit starts at FEWEST_SDS from the mean, and is doubled until it is MARGIN times as far as any training value.
FEWEST_SDS, MARGIN = 5, 1.5
# Where a model kept no limits, a control that may have a long tail, such as an income, may lie LONG_TAIL_SDS above its
# mean. One whose mean is over POSITIVE_SDS above 0, such as an age, is taken never to be negative.
LONG_TAIL_SDS, POSITIVE_SDS = 20, 2.5
# These mean "no answer" even where they lie within the limits, as they do for an income.
MISSING_CODES = (-99, -999, -9999)
# The user is warned if the median of a control is more than this many training SDs from the training mean.
MAX_SHIFT_SDS = 3


def control_ranges(units: Units, controls: list[str]) -> dict[str, ControlRange]:
    """Return the range of each numeric control, for a model that is trained on these units."""
    ranges = {}
    for name, categories in levels_of(units, controls).items():
        if categories is None:
            values = units.covariate(name).to_numpy(float)
            mean, sd = values.mean(), values.std() if np.ptp(values) else 1
            ranges[name] = ControlRange(
                sds_below=_round_limit((mean - values.min()) / sd),
                sds_above=_round_limit((values.max() - mean) / sd),
                never_negative=values.min() >= 0,
            )
    return ranges


def _round_limit(furthest_sds: float) -> float:
    limit = FEWEST_SDS
    while limit < MARGIN * furthest_sds:
        limit *= 2
    return limit


def _assumed_range(mean: float, sd: float) -> ControlRange:
    """Return a range for a model of release 0.2, which kept only the control's mean and SD."""
    # The limits reach at least 1 from the mean, so that the rarer value of a 0/1 column is within them.
    sds = max(FEWEST_SDS, 1 / sd)
    long_tail = 0 < mean < 2 * sd
    return ControlRange(
        sds_below=sds, sds_above=max(sds, LONG_TAIL_SDS) if long_tail else sds, never_negative=mean > POSITIVE_SDS * sd
    )


def without_far_controls(reading: Reading, saved: StoredModel, context: Context) -> Reading:
    """Leave out each unit that has a control far outside its training range, and warn with the control's name."""
    for name, mean, sd in _numeric_controls(saved):
        limits = saved.record.control_ranges.get(name) or _assumed_range(mean, sd)
        values = reading.units().covariate(name).to_numpy(float)
        far = (values < mean - limits.sds_below * sd) | (values > mean + limits.sds_above * sd)
        is_code = np.isin(values, MISSING_CODES) | (limits.never_negative & (values < 0) & (values == np.round(values)))
        far |= is_code & ~np.isin(values, as_floats(declared_for(name, reading.card.real_values)))
        in_training = f"in training it had a mean of {_rounded(mean)} and an SD of {_rounded(sd)}"
        is_length = reading.covariates.is_word_count(name)
        if (far & (reading.reasons == "")).any():
            reading = reading.without(f"{FAR_CONTROL}{name}", far)
            advice = (
                "It is the number of words written, so give texts of a similar length."
                if is_length
                else "Give it on that scale, and declare a code for no answer with --missing."
            )
            context.warn(
                f"There is no score where the control {name!r} is far outside its training range: {in_training}. "
                + advice
            )
        scored = values[reading.reasons == ""]
        if len(scored) and abs(np.median(scored) - mean) > max(MAX_SHIFT_SDS * sd, 1):
            advice = "It is the number of words written." if is_length else "Check its scale."
            context.warn(f"The control {name!r} is unusual for most people here: {in_training}. {advice}")
    return reading


def _rounded(value: float) -> str:
    """Write a number to three significant digits, without an exponent."""
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _numeric_controls(saved: StoredModel) -> Iterator[tuple[str, float, float]]:
    """Yield the name of each numeric control, with its mean and SD in training."""
    controls, column = saved.part("controls"), 0
    for name, categories in controls.get("levels", {}).items():
        if categories is None:
            yield name, float(controls["means"][column]), float(controls["scales"][column])
        # The design matrix has one column for a number, and one for each category.
        column += 1 if categories is None else len(categories)
