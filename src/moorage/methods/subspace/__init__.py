"""Sensor selection by subspace learning (Zhang et al. 2024): the solvers of `mcc_rss` and `mse_rss`.

The problem is to choose C (sensors × cells) and T such that T C X rebuilds the record X (cells × snapshots),
with a weight W for each entry and a correntropy weight q for each snapshot. Equations have the paper's
numbers. `binary` is the default solver, and `printed` is the paper's own.
"""
