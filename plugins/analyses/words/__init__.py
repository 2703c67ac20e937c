"""The `words` analysis, or differential language analysis: which words and phrases correlate with an outcome."""
