"""Puts a corpus's flow into words. The flow counts the units that were read, left out for each reason, and analysed."""

# A key of a flow that starts with this ends with the name of the control.
FAR_CONTROL = "far_control:"


def describe_flow(flow: dict[str, int], unit: str, min_words: int) -> str:
    """Return a phrase such as "60 people read, 2 without text, 58 analysed"."""
    return ", ".join(f"{count:,} {describe_step(step, unit, min_words)}" for step, count in flow.items())


def describe_step(step: str, unit: str, min_words: int) -> str:
    """Return the words for one key of a flow, such as "without text" for "without_text"."""
    if step.startswith(FAR_CONTROL):
        return f"with {step.removeprefix(FAR_CONTROL)} far outside its training range"
    phrases = {
        "read": f"{plural(unit)} read",
        "under_minimum": f"under {min_words:,} words" if min_words else "under the word minimum",
        "other_source": "from another source",
        "unknown_category": "in a category that the model has not seen",
        "in_training": "by the model's training people" if unit == "post" else "among the model's training people",
    }
    return phrases.get(step, step.replace("_", " "))


def plural(unit: str) -> str:
    """Return the plural of "person" or "post"."""
    return "people" if unit == "person" else "posts"
