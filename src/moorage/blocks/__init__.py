"""Passes over the cells-by-snapshots matrix: on threads, from a scratch file, or on Dask."""
