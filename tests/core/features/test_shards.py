"""Shards cover every unit once, in order, and follow the encoder's pace."""

from types import SimpleNamespace

import numpy as np

from harness.features.shards import FIRST_SHARD_BYTES, MAX_SHARD_FEATURE_BYTES, SHARD_SECONDS, ShardPlan

QUARTER = FIRST_SHARD_BYTES // 4


def plan_of(sizes, unit_bytes=1):
    return ShardPlan(list(range(len(sizes))), SimpleNamespace(sizes=np.array(sizes)), unit_bytes)


def test_a_shard_is_limited_by_its_text_and_by_its_features_but_always_has_a_unit():
    assert list(plan_of([QUARTER] * 5 + [9 * QUARTER, 1])) == [[0, 1, 2, 3], [4], [5], [6]]
    assert list(plan_of([1] * 5, MAX_SHARD_FEATURE_BYTES // 2)) == [[0, 1], [2, 3], [4]]


def test_shards_follow_the_expected_pace_and_then_the_measured_one_until_the_plan_is_stopped():
    plan = plan_of([QUARTER] * 30)
    plan.expect_pace(8 * QUARTER / SHARD_SECONDS)
    shards = iter(plan)
    first = next(shards)
    plan.record_time(first, 4 * SHARD_SECONDS)
    assert (first, next(shards)) == (list(range(8)), [8, 9])
    plan.stop()
    assert list(shards) == []


def test_a_small_corpus_is_still_shared_among_workers():
    plan = plan_of([10] * 12)
    plan.make_at_least(4)
    assert [len(shard) for shard in plan] == [3, 3, 3, 3]
