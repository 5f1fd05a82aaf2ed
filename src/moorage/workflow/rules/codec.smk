CODEC = STUDY.codec
CODEC_TABLE = expand_path(CODEC.table)
CODEC_TRIALS = CODEC.trials()
CODEC_TRIAL = f"{OUT}/codec_trials/{{codec_trial}}.json"
CODEC_FIGURES = [
    "learning_curve",
    "activations",
    "spatial_correlation",
    "sphering",
    "gamma_sweep",
    "error_by_sparsity",
]


rule prepare_stations:
    output:
        f"{OUT}/codec_rows.npy",
    log:
        f"{LOGS}/prepare_stations.log",
    benchmark:
        f"{BENCHMARKS}/prepare_stations.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(),
        code=code_hash("moorage.codec.rows", "moorage.data.readings"),
        table=lambda wildcards: CODEC_TABLE,
        stamp=stamp([CODEC_TABLE]),
    shell:
        "python -m moorage.workflow prepare_stations {params.settings:q} --out={output:q} {params.table:q} >{log:q} 2>&1"


rule try_codec:
    input:
        rules.prepare_stations.output,
    output:
        CODEC_TRIAL,
    log:
        f"{LOGS}/try_codec/{{codec_trial}}.log",
    benchmark:
        f"{BENCHMARKS}/try_codec/{{codec_trial}}.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=lambda wildcards: settings(
            trial=CODEC_TRIALS[wildcards.codec_trial],
            folds=CODEC.folds,
            seed=STUDY.seed,
        ),
        code=code_hash("moorage.study.codec.trial"),
    shell:
        "python -m moorage.workflow try_codec {params.settings:q} --out={output:q} {input:q} >{log:q} 2>&1"


rule judge_codecs:
    input:
        expand(CODEC_TRIAL, codec_trial=CODEC_TRIALS),
    output:
        summary=report(f"{OUT}/codec_summary.csv", category="Codec"),
        overcomplete=report(f"{OUT}/codec_overcomplete.csv", category="Codec"),
        verdicts=report(f"{OUT}/codec_verdicts.csv", category="Codec"),
    log:
        f"{LOGS}/judge_codecs.log",
    benchmark:
        f"{BENCHMARKS}/judge_codecs.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(timing=CODEC.timing),
        code=code_hash("moorage.study.codec.verdicts"),
    shell:
        "python -m moorage.workflow judge_codecs {params.settings:q} --summary={output.summary:q}"
        " --overcomplete={output.overcomplete:q} --verdicts={output.verdicts:q} {input:q} >{log:q} 2>&1"


rule plot_codecs:
    input:
        summary=rules.judge_codecs.output.summary,
        trace=CODEC_TRIAL.format(codec_trial=next(iter(CODEC_TRIALS))),
    output:
        report(f"{OUT}/codec_figures/{{codec_figure}}.png", category="Codec"),
    log:
        f"{LOGS}/plot_codecs/{{codec_figure}}.log",
    benchmark:
        f"{BENCHMARKS}/plot_codecs/{{codec_figure}}.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(),
        code=code_hash("moorage.study.codec.figures"),
    shell:
        "python -m moorage.workflow plot_codecs {params.settings:q} --summary={input.summary:q}"
        " --trace={input.trace:q} --{wildcards.codec_figure}={output:q} >{log:q} 2>&1"


rule compare_codecs:
    output:
        table=report(f"{OUT}/compare.csv", category="Codec"),
        figure=report(f"{OUT}/compare.png", category="Codec"),
    log:
        f"{LOGS}/compare_codecs.log",
    benchmark:
        f"{BENCHMARKS}/compare_codecs.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(k=CODEC.k, seed=STUDY.seed),
        code=code_hash("moorage.codec.comparison"),
        table=lambda wildcards: CODEC_TABLE,
        stamp=stamp([CODEC_TABLE]),
    shell:
        "python -m moorage.workflow compare_codecs {params.settings:q} --out={output.table:q} {params.table:q} >{log:q} 2>&1"


rule codec_study:
    input:
        rules.judge_codecs.output,
        rules.compare_codecs.output,
        expand(rules.plot_codecs.output, codec_figure=CODEC_FIGURES),
    localrule: True
