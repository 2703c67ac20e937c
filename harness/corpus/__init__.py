"""From a task card and its files to analysable units and their folds."""
