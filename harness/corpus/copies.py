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
    hashes = people["hash_of_messages"], people["hash_of_joined"]
    firsts = np.concatenate([positions.groupby(column).transform("first") for column in hashes])
    links = sparse.coo_array((np.ones(len(firsts)), (np.tile(positions, 2), firsts)), shape=(len(people),) * 2)
    _, groups = connected_components(links, directed=False)
    first_copy = people.index.to_series().groupby(groups).transform("first").to_dict()
    return authors.map(lambda author: first_copy.get(author, author))


def _whole_texts(reading: Reading) -> pd.DataFrame:
    """Hash all that each person wrote, whatever its case and spaces. The rows are sorted by the people's ids.

    `hash_of_messages` ignores the order of the messages, and whether they are all listed several times. `words` counts
    them as listed once. `hash_of_joined` ignores where one message ends and the next begins.
    """
    person_of_unit, people = pd.factorize(reading.table["author"], sort=True)
    unit_of_message, words, hashes = reading.texts.message_facts()
    person_of_message = person_of_unit[unit_of_message]
    # This finds each person's distinct messages. Adding the person's number keeps two people's equal messages apart.
    _, first_uses, use_counts = np.unique(hashes + person_of_message, return_index=True, return_counts=True)
    writers = person_of_message[first_uses]
    times_listed, hash_of_messages, hash_of_joined = np.zeros((3, len(people)), np.int64)
    # If all of a person's rows were listed twice, each of their counts is even. So the common divisor is taken out.
    np.gcd.at(times_listed, writers, use_counts)
    use_counts //= times_listed[writers]
    # These sums may wrap around, which does a hash no harm.
    np.add.at(hash_of_messages, writers, hashes[first_uses] * use_counts)
    np.add.at(hash_of_joined, person_of_unit, reading.texts.joined_checksums)
    word_counts = np.bincount(writers, words[first_uses] * use_counts, len(people))
    columns = {"hash_of_messages": hash_of_messages, "hash_of_joined": hash_of_joined, "words": word_counts}
    return pd.DataFrame(columns, people)
