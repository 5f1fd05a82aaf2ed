rule plot_errors:
    input:
        WIRING.chart_table,
    output:
        report(
            f"{OUT}/figures/{{dataset}}/{{chart}}.png",
            caption="../captions/chart.rst",
            category="Errors",
            labels={"dataset": "{dataset}", "chart": "{chart}"},
        ),
    log:
        f"{LOGS}/plot_errors/{{dataset}}/{{chart}}.log",
    benchmark:
        f"{BENCHMARKS}/plot_errors/{{dataset}}/{{chart}}.tsv"
    wildcard_constraints:
        chart="snapshots|folds|sensors|objective|mcc_vs_mse",
    group:
        NEEDS.output_group
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=WIRING.chart,
        code=code_hash("moorage.study.figures.errors"),
    shell:
        "python -m moorage.workflow plot_errors {params.settings:q} --table={input:q} --out={output:q} >{log:q} 2>&1"


rule plot_maps:
    input:
        WIRING.map_files,
    output:
        rebuilt=report(
            f"{OUT}/figures/{{dataset}}/maps_{{noise}}.png",
            caption="../captions/maps.rst",
            category="Maps",
            labels={
                "dataset": "{dataset}",
                "noise": "{noise}",
                "shows": "one snapshot",
            },
        ),
        cells=report(
            f"{OUT}/figures/{{dataset}}/cells_{{noise}}.png",
            caption="../captions/cells.rst",
            category="Maps",
            labels={
                "dataset": "{dataset}",
                "noise": "{noise}",
                "shows": "each cell's scores",
            },
        ),
    log:
        f"{LOGS}/plot_maps/{{dataset}}/{{noise}}.log",
    benchmark:
        f"{BENCHMARKS}/plot_maps/{{dataset}}/{{noise}}.tsv"
    group:
        NEEDS.output_group
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=NEEDS.memory,
        runtime=small_minutes,
    params:
        settings=WIRING.maps,
        code=code_hash("moorage.study.figures.maps"),
    shell:
        "python -m moorage.workflow plot_maps {params.settings:q}"
        " --rebuilt={output.rebuilt:q} --cells={output.cells:q} {input:q} >{log:q} 2>&1"
