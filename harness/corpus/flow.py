"""Who was read, left out and analysed, in words."""


def describe_flow(flow: dict[str, int], unit: str, min_words: int) -> str:
    return ", ".join(f"{count:,} {describe_step(step, unit, min_words)}" for step, count in flow.items())


def describe_step(step: str, unit: str, min_words: int) -> str:
    words = {
        "read": f"{plural(unit)} read",
        "under_minimum": f"under {min_words:,} words" if min_words else "under the word minimum",
        "other_source": "from another source",
        "unknown_category": "in a category that the model has not seen",
    }
    return words.get(step, step.replace("_", " "))


def plural(unit: str) -> str:
    return "people" if unit == "person" else "posts"
