"""The Gaussian model of a field in space and time, and its posterior given readings."""
