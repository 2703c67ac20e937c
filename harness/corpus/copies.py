"""Finds people whose whole text is the same, as when one person is in a table under two ids.

A model that is trained on one of them would seem to predict the other. So they are all given one author, which keeps
them in one fold and makes them count once in the intervals.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .reading import Reading
from .texts import DISTINCTIVE_WORDS


def authors_with_copies_joined(reading: Reading) -> pd.Series:
    """Return the author of each analysed unit, where people with the same whole text all have the first one's id.

    Texts that are short enough to match by chance are no copies.
    """
    authors = reading.analysed["author"]
    people = _whole_texts(reading)
    people = people[(people["words"] >= DISTINCTIVE_WORDS) & people.index.isin(authors)]
    # Each person is linked to the first one who has the same messages, and to the first who has the same joined text.
    positions = pd.Series(np.arange(len(people)), people.index)
    firsts = np.concatenate([positions.groupby(people[key]).transform("first") for key in ("messages", "joined")])
    links = sparse.coo_array((np.ones(len(firsts)), (np.tile(positions, 2), firsts)), shape=(len(people),) * 2)
    _, groups = connected_components(links, directed=False)
    first_copy = people.index.to_series().groupby(groups).transform("first").to_dict()
    return authors.map(lambda author: first_copy.get(author, author))


def _whole_texts(reading: Reading) -> pd.DataFrame:
    """Hash all that each person wrote, whatever its case and spaces. The rows are sorted by the people's ids.

    `messages` is a hash that ignores the order of the messages, and whether they are all listed several times. `words`
    counts them as listed once. `joined` is a hash that ignores where one message ends and the next begins.
    """
    person_of_unit, people = pd.factorize(reading.table["author"], sort=True)
    rows, words, hashes = reading.texts.message_facts()
    # Sums of hashes may wrap around. Adding the person's number gives equal messages of two people different keys.
    _, distinct, times = np.unique(hashes + person_of_unit[rows], return_index=True, return_counts=True)
    writers = person_of_unit[rows[distinct]]
    listings, messages, joined = np.zeros((3, len(people)), np.int64)
    np.gcd.at(listings, writers, times)
    times //= listings[writers]
    np.add.at(messages, writers, hashes[distinct] * times)
    np.add.at(joined, person_of_unit, reading.texts.joined_checksums)
    word_counts = np.bincount(writers, words[distinct] * times, len(people))
    return pd.DataFrame({"messages": messages, "joined": joined, "words": word_counts}, people)
