"""The loaders that the task cards name. Each takes a `harness.CorpusCard` and returns a `harness.Corpus`."""
