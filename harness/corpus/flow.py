"""Who was read, left out and analysed, in words."""


def describe_flow(flow: dict[str, int], unit: str, min_words: int) -> str:
    words = {
        "read": f"{'people' if unit == 'person' else 'posts'} read",
        "under_minimum": f"under {min_words:,} words" if min_words else "under the word minimum",
        "other_source": "from another source",
    }
    return ", ".join(f"{count:,} {words.get(step, step.replace('_', ' '))}" for step, count in flow.items())
