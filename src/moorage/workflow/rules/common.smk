# The names that the rules share. moorage.workflow.wiring gives each rule its files and its settings.
from snakemake import __version__ as SNAKEMAKE_VERSION
from snakemake.settings.types import DeploymentMethod

from moorage.study.config.base import NAME_PATTERN
from moorage.study.folds import FOLD_PATTERN
from moorage.study.paths import expand as expand_path, stamp
from moorage.workflow.code import code_hash, method_hash
from moorage.workflow.resources import Needs, small_memory, small_minutes
from moorage.workflow.wiring import TRIAL, Wiring, settings

WIRING = Wiring(STUDY)
NEEDS = Needs(STUDY, EXTENTS, on_cluster=not workflow.local_exec)

OUT = WIRING.out
LOGS = f"logs/{STUDY.name}"
BENCHMARKS = f"{OUT}/benchmarks"
STORE = f"{OUT}/data/{{dataset}}.zarr"
NOISE = f"{OUT}/noise/{{dataset}}/{{noise}}/{{fold}}.json"
BASELINE = f"{OUT}/baselines/{{dataset}}/{{fold}}.csv"

ENV = launch.conda_environment()
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(launch.shell_prefix(IN_CONDA))


wildcard_constraints:
    dataset=NAME_PATTERN,
    method=NAME_PATTERN,
    noise=NAME_PATTERN,
    fold=FOLD_PATTERN,
    month=r"\d{4}-\d{2}",


if "connections" not in workflow.global_resources.keys():
    workflow.register_resource("connections", 4)
