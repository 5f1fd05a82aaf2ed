# A cluster's compute nodes often have no way out to the network.
localrules:
    download_iap,
    record_checksums,


rule download_iap:
    output:
        "resources/iap/{dataset}/{kept}/{month}.nc",
    log:
        "logs/download_iap/{dataset}/{kept}/{month}.log",
    benchmark:
        "logs/download_iap/{dataset}/{kept}/{month}.tsv"
    conda:
        ENV
    threads: 1
    resources:
        connections=1,
        mem_mb=small_memory,
        runtime=lambda wildcards, attempt: 60 * attempt,
    params:
        settings=WIRING.download,
    shell:
        "python -m moorage.workflow fetch_month {params.settings:q} --out={output:q} >{log:q} 2>&1"


rule record_checksums:
    input:
        WIRING.downloads,
    output:
        report(
            f"{OUT}/checksums/{{dataset}}.csv",
            caption="../captions/checksums.rst",
            category="Provenance",
        ),
    log:
        f"{LOGS}/record_checksums/{{dataset}}.log",
    benchmark:
        f"{BENCHMARKS}/record_checksums/{{dataset}}.tsv"
    conda:
        ENV
    threads: 1
    resources:
        mem_mb=small_memory,
        runtime=small_minutes,
    params:
        settings=settings(),
    shell:
        "python -m moorage.workflow record_checksums {params.settings:q} --out={output:q} {input:q} >{log:q} 2>&1"


rule convert_to_zarr:
    input:
        downloads=WIRING.downloads,
    output:
        directory(STORE),
    log:
        f"{LOGS}/convert_to_zarr/{{dataset}}.log",
    benchmark:
        f"{BENCHMARKS}/convert_to_zarr/{{dataset}}.tsv"
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.conversion,
        sources=WIRING.sources,
        stamp=WIRING.source_stamp,
        code=code_hash("moorage.study.jobs.convert"),
    shell:
        "python -m moorage.workflow convert_to_zarr {params.settings:q} --out={output:q} {params.sources:q} >{log:q} 2>&1"


rule inject_noise:
    input:
        STORE,
    output:
        NOISE,
    log:
        f"{LOGS}/inject_noise/{{dataset}}/{{noise}}/{{fold}}.log",
    benchmark:
        f"{BENCHMARKS}/inject_noise/{{dataset}}/{{noise}}/{{fold}}.tsv"
    group:
        NEEDS.preparation_group
    conda:
        ENV
    threads: NEEDS.threads
    resources:
        mem_mb=NEEDS.memory,
        runtime=NEEDS.minutes,
    params:
        settings=WIRING.noise,
        code=code_hash("moorage.study.records"),
    shell:
        "python -m moorage.workflow inject_noise {params.settings:q} --store={input:q} --out={output:q} >{log:q} 2>&1"
