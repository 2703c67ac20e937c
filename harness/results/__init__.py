"""The stored formats of runs, studies, suites and saved models, and the code that writes and reads them."""
