"""The built-in encoders, layer strategies, heads and analyses. They use only what any other plugin can use."""
