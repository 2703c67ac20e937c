"""The stages of one run: encoding, a fit for each fold, the saved predictions, and the analyses."""
