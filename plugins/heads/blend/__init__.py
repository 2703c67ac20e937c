"""The blend, which fits a ridge regression to each set of features and adds up their weighted predictions.

`head` is the plugin. It turns each set into a matrix (`features`), fits a ridge to it (`ridges`), and learns how to
combine them (`combination`). The result is a `model`, which `reduced` makes safe to share. `explanation` is the
analysis that says what each set contributes. This module holds only their cards, and so imports nothing heavy.
"""

from harness import Plugin

from ...citations import HOERL
from ..descriptions import describe_blend
from ..options import BlendOptions

# Only the blend provides this capability, so its explanation joins every run of it, and no other.
BLENDED_SETS = "blended-sets"


CARD = Plugin(
    "blend",
    "A ridge for each encoder, each table and the texts' n-grams, combined with learned weights",
    f"{__name__}.head:Blend",
    options=BlendOptions,
    needs=["layers"],
    provides=["several-feature-sets", "feature-tables", "saving", "scorer", "equal-classes", BLENDED_SETS],
    strategy="upper-half",
    category="blend",
    # Its layers and n-grams were chosen after trials on the english suite, which has these corpora.
    developed_on=["phq9", "empathy", "worry", "worry-demographics", "cces", "affect"],
    label="a blend of ridge regressions",
    methods=describe_blend,
    citations=[HOERL],
    glossary={
        "blend": "A blend fits a ridge regression to each set of features, of which the texts' n-grams are "
        "usually one. It adds up their predictions, with weights that it learns from the training people.",
        "blend.ngrams": "Whether the blend uses the texts' n-grams, as it does by default.",
    },
)
EXPLANATION_CARD = Plugin(
    "blend-sets",
    "With --head blend: each feature set's score alone, its weight, and what is lost without it",
    f"{__name__}.explanation:BlendSets",
    needs=[BLENDED_SETS, "training"],
    default=True,
    label="the contribution of each feature set",
    methods="To measure what each feature set contributes, we learned the blend's weights again without it, from the "
    "training people alone, and compared the two blends on the same held-out data, with Holm's correction over the "
    "sets.",
)
