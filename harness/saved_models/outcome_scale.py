"""Refuses to test a saved model on an outcome that is plainly on another scale, where its errors would mean nothing.

A cohort may be healthier, sicker or narrower than the training people on the same scale. So neither another mean nor
a smaller SD is enough for a refusal.
"""

import numpy as np

from ..api.context import Context
from ..base.errors import UserError
from ..results.model import Scale

# Scores are too far off if over FAR_SHARE of them lie outside the training range by more than that range's width.
FAR_SHARE = 0.1
# They are too widely spread if their SD is over MAX_SD_RATIO times the training one, and MANY lie outside the range.
MANY, MAX_SD_RATIO = 0.25, 2
# They are too small if the training scores are this many times as large. A healthy cohort's sums are small too, but
# they are still whole numbers, whereas the means of a questionnaire's items are not.
SMALLER_WHOLE, SMALLER_FRACTIONS, SMALLER_FRACTIONS_FOR_WHOLE = 15, 8, 4
# They are z-scores if their mean is 0 and their SD is 1, to within this.
STANDARDISED_WITHIN = 0.03


def check_outcome_scale(y: np.ndarray, scale: Scale, training_units: int, context: Context) -> None:
    """Raise `UserError` if the scores `y` are plainly not on the training scale, and warn if they may not be."""
    ranges = (
        f"The outcome runs from {y.min():g} to {y.max():g}, and the model's from {scale.lowest:g} to {scale.highest:g}."
    )
    if evidence := _evidence_of_another_scale(y, scale, training_units):
        raise UserError(
            f"{ranges} It is on another scale, since {evidence}.\n"
            "Pass --other-scale to get r and no MSE, or convert it to the model's scale."
        )
    width = scale.highest - scale.lowest
    if not width / 2 <= np.ptp(y) <= 2 * width or not scale.lowest <= y.mean() <= scale.highest:
        context.warn(f"{ranges} If it is on another scale, pass --other-scale.")


def _evidence_of_another_scale(y: np.ndarray, scale: Scale, training_units: int) -> str | None:
    """Return a clause that says why the scores cannot be on the training scale, or None if they can be."""
    outside = np.maximum(scale.lowest - y, y - scale.highest)
    if np.mean(outside > scale.highest - scale.lowest) > FAR_SHARE:
        return "many scores lie far outside the model's range"
    if y.std(ddof=1) > MAX_SD_RATIO * scale.sd and np.mean(outside > 0) > MANY:
        return f"its SD is {y.std(ddof=1) / scale.sd:.1f} times the training one"
    if scale.lowest >= 0 and np.mean(y < 0) > MANY:
        return "many scores are negative"
    is_standardised = max(abs(y.mean()), abs(y.std(ddof=1) - 1)) < STANDARDISED_WITHIN
    if is_standardised and (abs(scale.mean) > 1 or scale.sd > MAX_SD_RATIO):
        return "it has been standardised"
    # Both the largest score and the root mean square must be smaller, as they are when every score is divided.
    times_smaller = min(
        max(-scale.lowest, scale.highest) / abs(y).max(), np.hypot(scale.mean, scale.sd) / np.sqrt(np.mean(y**2))
    )
    # The training scores are taken for whole numbers if their ends and their sum are.
    was_whole = _are_whole(np.array([scale.lowest, scale.highest, scale.mean * training_units])).all()
    limit_for_fractions = SMALLER_FRACTIONS_FOR_WHOLE if was_whole else SMALLER_FRACTIONS
    if times_smaller > (SMALLER_WHOLE if _are_whole(y).mean() > 1 / 2 else limit_for_fractions):
        return f"its scores are {times_smaller:.0f} times smaller"
    return None


def _are_whole(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.isclose(values, np.round(values), rtol=0, atol=1e-6))
