"""Finds people whose whole text is the same, as when one person is in a table under two ids.

A model that is trained on one of them would seem to predict the other. So they are all given one author, which keeps
them in one fold and makes them count once in the intervals.
"""

import numpy as np
import pandas as pd

from .reading import Reading
from .texts import DISTINCTIVE_WORDS


def authors_with_copies_joined(reading: Reading) -> pd.Series:
    """Return the author of each analysed unit, where people with the same whole text all have the first one's id.

    The order of a person's messages does not matter. Texts that are short enough to match by chance are no copies.
    """
    authors = reading.analysed["author"]
    # A person's whole text includes their posts that are left out. The sum of its hashes may wrap around.
    codes, people = pd.factorize(reading.table["author"], sort=True)
    whole_hashes = np.zeros(len(people), np.int64)
    np.add.at(whole_hashes, codes, reading.texts.unordered_hashes())
    is_compared = (np.bincount(codes, reading.texts.words) >= DISTINCTIVE_WORDS) & people.isin(authors)
    compared = pd.Series(people[is_compared], index=people[is_compared])
    first_copy = compared.groupby(whole_hashes[is_compared]).transform("first").to_dict()
    return authors.map(lambda author: first_copy.get(author, author))
