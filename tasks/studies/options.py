"""The studies' options, apart from their code so that listing them imports nothing heavy."""

from harness import Options


class AnnotationOptions(Options):
    crowd: str = "crowd"
    """The source that Table 4 keeps."""
