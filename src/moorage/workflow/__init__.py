"""The Snakemake workflow: its rules, and what they stand on. A study's folder only includes `RULES`."""

import os

RULES = os.path.join(os.path.dirname(__file__), "rules", "study.smk")

# How a run tells its jobs where its Dask scheduler listens.
SCHEDULER_VARIABLE = "MOORAGE_DASK_SCHEDULER"
