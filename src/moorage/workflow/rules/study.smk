from snakemake.utils import min_version

from moorage.workflow import launch, locks

min_version("9.0")

# Snakemake would merge --configfile into this one, and the demo would leak into that study.
if not workflow.overwrite_configfiles:

    configfile: launch.default_config()


STUDY, EXTENTS = launch.open_study(config, workflow.configfiles)


report: "../captions/workflow.rst"


include: "common.smk"
include: "data.smk"
include: "trials.smk"
include: "tables.smk"
include: "figures.smk"


if STUDY.codec:

    include: "codec.smk"


if workflow.is_main_process:
    locks.clear_dead_locks()
OTHERS_LOCKS = locks.present_locks()


onstart:
    locks.note_run(locks.present_locks() - OTHERS_LOCKS)
    launch.remember_config(config, STUDY)
    if STUDY.warm_start and workflow.local_exec and not IN_CONDA:
        launch.start_fork_server(STUDY, EXTENTS)


rule study:
    input:
        WIRING.final_files(),
        rules.codec_study.input if STUDY.codec else [],
    localrule: True
