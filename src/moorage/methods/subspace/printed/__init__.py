"""The algorithm as Zhang et al. print it: proximal steps on a relaxed C, and Eq. 28 for T."""
