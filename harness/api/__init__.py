"""All that a plugin touches. `harness` exports the public part."""
