"""The base classes of plugins, and the values that plugins are given and return. `harness` exports the public ones."""
