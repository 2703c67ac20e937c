"""The area under the ROC curve (AUC), counted within folds, and its confidence interval.

The interval is a score interval, as Wilson's is for a proportion: it holds every true AUC from which the estimate is
not significantly far. So it stays within 0 and 1, and has a width even where every pair is in the right order.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtrit

from .clusters import CRITICAL_Z, UNDEFINED, UPPER, AuthorClusters, Estimate, effective_count

# The search for an end of the interval starts this far from the estimate, whose own variance may be zero.
FIRST_STEP = 1e-12


def within_fold_auc(clusters: AuthorClusters, is_case: np.ndarray, scores: np.ndarray) -> Estimate:
    """Return the share of pairs of a case and a non-case from one fold in which the case has the higher score."""
    wins, pairs = _wins_and_pairs(clusters.folds, is_case, scores)
    if not pairs.any():
        return UNDEFINED
    auc = float(wins.sum() / pairs.sum())
    if not clusters.varies(scores)[clusters.folds[pairs > 0]].any():
        return Estimate(auc, np.nan, np.nan)
    cases, others = (np.bincount(clusters.folds, members) for members in (is_case, ~is_case))
    # Each author's number of cases, and of non-cases, that are in any pair.
    by_author = [np.bincount(clusters.authors, members & (pairs > 0)) for members in (is_case, ~is_case)]
    if min(map(np.count_nonzero, by_author)) < 2:
        return Estimate(auc, np.nan, np.nan)

    # `factor` is the squared critical value, times the ratio of the real variance to that of independent units.
    posts_per_author = max(counts.sum() / effective_count(counts) for counts in by_author)
    design_effect = 1 + (posts_per_author - 1) * _likeness_within_authors(clusters, is_case, scores)
    factor = (CRITICAL_Z * clusters.inflation) ** 2 * design_effect
    if 0 < auc < 1:
        # The formula assumes a shape for the scores. The jackknife assumes none, but is noisy, so it may only widen.
        error = clusters.jackknife(_left_out_aucs(clusters, is_case, scores, wins, pairs))
        freedom = max(min(map(effective_count, by_author)) - 1, 1)
        factor = max(factor, (stdtrit(freedom, UPPER) * error) ** 2 / _variance(auc, cases, others))

    def excess(true_auc: float) -> float:
        return float((auc - true_auc) ** 2 - factor * _variance(true_auc, cases, others))

    low = brentq(excess, 0, auc - FIRST_STEP) if auc > 0 else 0.0
    high = brentq(excess, auc + FIRST_STEP, 1) if auc < 1 else 1.0
    return Estimate(auc, low, high)


def _wins_and_pairs(groups: np.ndarray, is_case: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each unit with those of the other kind in its group, and count its pairs in the right order, and all.

    A tie counts as half. Each pair is counted for both of its units.
    """
    in_group, in_kind = pd.Series(scores).groupby(groups), pd.Series(scores).groupby([groups, is_case])
    below = (in_group.rank() - in_kind.rank()).to_numpy()
    pairs = (in_group.transform("size") - in_kind.transform("size")).to_numpy()
    return np.where(is_case, below, pairs - below), pairs


def _likeness_within_authors(clusters: AuthorClusters, is_case: np.ndarray, scores: np.ndarray) -> float:
    """Return the correlation, from 0 to 1, between the ranks of two posts of one author and one kind."""
    ranks = pd.Series(scores).groupby(clusters.folds).rank(pct=True).groupby(is_case).rank(pct=True)
    centred = ranks - ranks.groupby(is_case).transform("mean")
    by_author = centred.groupby([clusters.authors, is_case])
    products, pairs = (by_author.sum() ** 2).sum() - (centred**2).sum(), (by_author.size() ** 2).sum() - len(ranks)
    return float(np.clip(products / pairs / centred.var(ddof=0), 0, 1)) if pairs and centred.any() else 1.0


def _left_out_aucs(
    clusters: AuthorClusters, is_case: np.ndarray, scores: np.ndarray, wins: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return, for each author, the AUC of all the other authors."""
    # A pair of one author's posts would otherwise be taken away twice, once for each post.
    within_authors = _wins_and_pairs(clusters.authors, is_case, scores)
    wins_left, pairs_left = (
        counts.sum() / 2 - np.bincount(clusters.authors, counts - within / 2)
        for counts, within in zip((wins, pairs), within_authors, strict=True)
    )
    return np.asarray(wins_left / np.maximum(pairs_left, 1))


def _variance(auc: float, cases: np.ndarray, others: np.ndarray) -> float:
    """Return the estimate's variance at a true AUC, if each fold has these numbers of independent cases and others.

    It is Hanley and McNeil's formula, in Newcombe's form, which does not depend on which kind is called the cases.
    """
    pairs = cases * others
    sharing = ((cases + others) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return float(auc * (1 - auc) * (pairs * (1 + sharing)).sum() / pairs.sum() ** 2)
