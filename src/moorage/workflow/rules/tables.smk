rule aggregate:
    input:
        trials=WIRING.trials(),
        baselines=expand(BASELINE, dataset=STUDY.datasets, fold=STUDY.noises_by_fold),
    output:
        summary=report(
            f"{OUT}/summary.csv", caption="../captions/summary.rst", category="Tables"
        ),
        snapshots=f"{OUT}/snapshots.csv",
        parts=f"{OUT}/parts.csv",
        draws=f"{OUT}/draws.csv",
        sensors=f"{OUT}/sensors.csv",
        history=f"{OUT}/history.csv",
    log:
        f"{LOGS}/aggregate.log",
    benchmark:
        f"{BENCHMARKS}/aggregate.tsv"
    group:
        NEEDS.output_group
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(baselines=f"{OUT}/baselines"),
        code=code_hash("moorage.study.tables"),
    shell:
        "python -m moorage.workflow aggregate {params.settings:q} --summary={output.summary:q}"
        " --snapshots={output.snapshots:q} --sensors={output.sensors:q} --history={output.history:q}"
        " --parts={output.parts:q} --draws={output.draws:q} {input.trials:q} >{log:q} 2>&1"


rule judge_claims:
    input:
        summary=f"{OUT}/summary.csv",
        draws=f"{OUT}/draws.csv",
        snapshots=f"{OUT}/snapshots.csv",
        history=f"{OUT}/history.csv",
    output:
        report(
            f"{OUT}/verdicts.csv",
            caption="../captions/verdicts.rst",
            category="Tables",
        ),
    log:
        f"{LOGS}/judge_claims.log",
    benchmark:
        f"{BENCHMARKS}/judge_claims.tsv"
    group:
        NEEDS.output_group
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=WIRING.verdicts,
        code=code_hash("moorage.study.verdicts"),
    shell:
        "python -m moorage.workflow judge_claims {params.settings:q} --summary={input.summary:q}"
        " --snapshots={input.snapshots:q} --history={input.history:q} --draws={input.draws:q}"
        " --out={output:q} >{log:q} 2>&1"


rule record_run:
    input:
        trials=WIRING.trials(),
    output:
        timings=report(
            f"{OUT}/timings.csv",
            caption="../captions/timings.rst",
            category="Provenance",
        ),
        versions=report(
            f"{OUT}/versions.csv",
            caption="../captions/versions.rst",
            category="Provenance",
        ),
    log:
        f"{LOGS}/record_run.log",
    benchmark:
        f"{BENCHMARKS}/record_run.tsv"
    group:
        NEEDS.output_group
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=lambda wildcards, input: settings(
            snakemake=SNAKEMAKE_VERSION,
            benchmarks=f"{BENCHMARKS}/select_sensors",
            logs=f"{LOGS}/select_sensors",
        ),
    shell:
        "python -m moorage.workflow record_run {params.settings:q}"
        " --timings={output.timings:q} --versions={output.versions:q} {input:q} >{log:q} 2>&1"
