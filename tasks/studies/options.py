"""The studies' options. They are kept apart from the studies, so that listing them imports nothing heavy."""

from harness import Options


class AnnotationOptions(Options):
    """The options of the annotation study."""

    crowd: str = "crowd"
    """The name of the source of crowd labels. Table 4 comes from a run on that source's labels alone."""
