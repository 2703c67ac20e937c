"""Ridge regression, and the two solvers that cross-validate it over many sets of layers."""
