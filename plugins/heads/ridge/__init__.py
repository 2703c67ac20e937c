"""Ridge regression, and the solvers that cross-validate it over many sets of layers and many penalties.

`head` is the plugin. It calls `search`, which chooses a solver by the size of the `problem`: `dual`, `sketched` or
`primal`, which uses `factor`. With the fine grid of penalties, `fine` chooses those that are worth solving.
"""
