"""What is stored of a run or a study, and how it is read back."""
