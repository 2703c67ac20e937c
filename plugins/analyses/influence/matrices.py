"""Keeps matrices that grow with the square of the corpus in scratch files, so that they need not fit in memory."""

import numpy as np

from harness import Context

IN_MEMORY_BYTES = 50_000_000


def zero_matrix(rows: int, columns: int, context: Context) -> np.ndarray:
    """Return a float64 matrix of zeros. It is in memory if it is small, and otherwise in a scratch file."""
    if rows * columns * np.dtype(np.float64).itemsize <= IN_MEMORY_BYTES:
        return np.zeros((rows, columns))
    return matrix_on_disk(rows, columns, np.float64, context)


def matrix_on_disk(rows: int, columns: int, dtype: type[np.floating], context: Context) -> np.ndarray:
    """Return a matrix of zeros that is mapped from a scratch file. The file lasts as long as the matrix does."""
    with context.scratch_file() as file:
        # The file is filled first, so that a full disk raises an error. Under a memory map it would crash Python.
        file.writelines(bytes(columns * np.dtype(dtype).itemsize) for _ in range(rows))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=(rows, columns)))
