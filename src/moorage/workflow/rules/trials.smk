rule compile_method:
    output:
        f"{OUT}/compiled/{{method}}",
    log:
        f"{LOGS}/compile_method/{{method}}.log",
    benchmark:
        f"{BENCHMARKS}/compile_method/{{method}}.tsv"
    priority: 1
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=lambda wildcards: settings(method=wildcards.method),
        code=lambda wildcards: method_hash(wildcards.method),
    shell:
        "python -m moorage.workflow compile_method {params.settings:q} --out={output:q} >{log:q} 2>&1"


rule score_baseline:
    input:
        STORE,
    output:
        BASELINE,
    log:
        f"{LOGS}/score_baseline/{{dataset}}/{{fold}}.log",
    benchmark:
        f"{BENCHMARKS}/score_baseline/{{dataset}}/{{fold}}.tsv"
    group:
        NEEDS.preparation_group
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.baseline,
        stamp=WIRING.scoring_stamp,
        code=code_hash("moorage.study.jobs.baseline"),
    shell:
        "python -m moorage.workflow score_baseline {params.settings:q} --store={input:q} --out={output:q} >{log:q} 2>&1"


rule search_parameters:
    input:
        store=STORE,
        noise=NOISE,
        compiled=WIRING.compiled,
    output:
        f"{OUT}/searches/{TRIAL}.json",
    log:
        f"{LOGS}/search_parameters/{TRIAL}.log",
    benchmark:
        f"{BENCHMARKS}/search_parameters/{TRIAL}.tsv"
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.search_minutes,
    params:
        settings=WIRING.search,
        code=code_hash("moorage.study.jobs.search"),
        method=WIRING.method_stamp,
    shell:
        "python -m moorage.workflow search_parameters {params.settings:q}"
        " --store={input.store:q} --noise={input.noise:q} --out={output:q} >{log:q} 2>&1"


rule select_sensors:
    input:
        store=STORE,
        noise=NOISE,
        compiled=WIRING.compiled,
        search=WIRING.searched,
    output:
        directory(f"{OUT}/trials/{TRIAL}"),
    log:
        f"{LOGS}/select_sensors/{TRIAL}.log",
    benchmark:
        f"{BENCHMARKS}/select_sensors/{TRIAL}.tsv"
    group:
        NEEDS.method_group
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.trial_minutes,
    params:
        settings=WIRING.trial,
        code=code_hash("moorage.study.jobs.trial"),
        method=WIRING.method_stamp,
    shell:
        "python -m moorage.workflow select_sensors {params.settings:q}"
        " --store={input.store:q} --noise={input.noise:q} --out={output:q} {input.search:q} >{log:q} 2>&1"


rule reconstruct:
    input:
        store=STORE,
        noise=NOISE,
        trial=f"{OUT}/trials/{TRIAL}",
    output:
        f"{OUT}/maps/{TRIAL}.nc",
    log:
        f"{LOGS}/reconstruct/{TRIAL}.log",
    benchmark:
        f"{BENCHMARKS}/reconstruct/{TRIAL}.tsv"
    group:
        NEEDS.method_group
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.reconstruction,
        code=code_hash("moorage.study.jobs.cell_maps"),
    shell:
        "python -m moorage.workflow reconstruct {params.settings:q}"
        " --store={input.store:q} --noise={input.noise:q} --trial={input.trial:q} --out={output:q} >{log:q} 2>&1"


rule compare_designs:
    input:
        store=STORE,
        trials=WIRING.compared,
    output:
        directory(f"{OUT}/comparisons/{{dataset}}/{{noise}}"),
    log:
        f"{LOGS}/compare_designs/{{dataset}}/{{noise}}.log",
    benchmark:
        f"{BENCHMARKS}/compare_designs/{{dataset}}/{{noise}}.tsv"
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.comparison,
        code=code_hash("moorage.study.jobs.comparison", "moorage.report.comparison"),
    shell:
        "python -m moorage.workflow compare_designs {params.settings:q}"
        " --store={input.store:q} --out={output:q} {input.trials:q} >{log:q} 2>&1"


rule plan_array:
    input:
        downloads=WIRING.downloads,
        compiled=WIRING.compiled,
    output:
        design=f"{OUT}/plans/{{dataset}}/{{method}}/design.nc",
        sensors=report(
            f"{OUT}/plans/{{dataset}}/{{method}}/sensors.csv",
            caption="../captions/plan.rst",
            category="Plans",
            labels={"dataset": "{dataset}", "method": "{method}"},
        ),
    log:
        f"{LOGS}/plan_array/{{dataset}}/{{method}}.log",
    benchmark:
        f"{BENCHMARKS}/plan_array/{{dataset}}/{{method}}.tsv"
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.plan,
        sources=WIRING.sources,
        stamp=WIRING.source_stamp,
        code=code_hash("moorage.study.jobs.plan"),
        method=WIRING.method_stamp,
    shell:
        "python -m moorage.workflow plan_array {params.settings:q}"
        " --design={output.design:q} --sensors={output.sensors:q} {params.sources:q} >{log:q} 2>&1"
