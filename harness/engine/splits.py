"""What further splits add to the first one's findings: the spread of each value, and nothing else."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ..api.findings import Difference, Metric

ValueT = TypeVar("ValueT", Metric, Difference)


def with_values_by_split(splits: Sequence[Mapping[str, ValueT]]) -> dict[str, ValueT]:
    return {
        name: first.model_copy(update={"by_split": [own[name].value if name in own else None for own in splits]})
        for name, first in splits[0].items()
    }
