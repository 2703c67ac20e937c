"""Decides which of two classes holds the cases, which are the people whom a screening test should flag."""

from harness import CorpusCard, UserError

# These names say by themselves which class holds the cases: the second of each pair.
TELLING_NAMES = (("0", "1"), ("no", "yes"), ("false", "true"))


def case_by_name(classes: tuple[str, ...]) -> str | None:
    """Return the class that is called 1, yes or true, if the other is its opposite."""
    by_key = {name.casefold(): name for name in classes}
    return next((by_key[case] for other, case in TELLING_NAMES if by_key.keys() == {other, case}), None)


def case_class(chosen: str | None, classes: tuple[str, ...], ordered: bool, card: CorpusCard) -> str:
    """Return the class that the user has `chosen`, or else the one that the names or their order show. Or refuse."""
    first, second = classes
    if chosen is not None:
        if matches := [name for name in classes if name.casefold() == chosen.casefold()]:
            return matches[0]
        raise UserError(f"screening.case is {chosen!r}, but the classes are {first!r} and {second!r}.")
    by_name, by_order = case_by_name(classes), second if ordered and _order_was_given(classes, card) else None
    if len(candidates := {name for name in (by_name, by_order) if name}) == 1:
        return candidates.pop()
    cause = f"their order puts {second!r} highest" if candidates else "nobody has said which is higher"
    raise UserError(
        f"Screening cannot tell which class holds the cases: they are {first!r} and {second!r}, and {cause}. "
        "Name the class to flag with --set screening.case=CLASS."
    )


def _order_was_given(classes: tuple[str, ...], card: CorpusCard) -> bool:
    """Tell whether ordered classes have their order from the card or the file, and not merely from being sorted."""
    if card.classes:
        return True
    # Two numbers are often only codes, as in 1 for yes and 2 for no.
    if all(name.lstrip("-").replace(".", "", 1).isdecimal() for name in classes):
        return bool(card.ordered)
    # `corpus.ordered` alone leaves names in the order of the alphabet.
    return not card.ordered or list(classes) != sorted(classes)
