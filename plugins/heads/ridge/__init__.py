"""Ridge regression, and the solvers that cross-validate it over many sets of layers."""
