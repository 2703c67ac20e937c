"""The built-in methods. They reach the core the way that any plugin does."""
