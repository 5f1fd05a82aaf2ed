"""The Gaussian model of a field in space and time, and its posterior given readings.

The field at cell i is x = f(mean(i, t) + scale(i) a(i, t)), where f undoes a transform. The anomalies are

    Cov(a_i, a_j) = l_i' S(season) l_j T(d_ij)  +  k sigma_i sigma_j K(d_ij)  +  u_i [i = j]

with EOF loadings l, a taper T and a kernel K of the distance d, and unresolved variance u (`prior`).
The kernel partly spans the layers (`layers`).
The EOF amplitudes follow a linear inverse model in time (`dynamics`). A reading is

    y = H x + offset + e

where H interpolates to its true place and depth (`operator`), and the error e is partly shared with
neighbours, other depths and the step before (`errors`). `loggers` learns those errors from the readings, and
`posterior.condition` gives the mean, standard deviation and samples. docs/model.md has the whole of it.
"""
