from integrated_reliability.datasets.v4 import plan as v4_plan


rule download_v4:
    """Download one file of the V4 recordings, and verify its checksum."""
    output:
        file=update(v4_plan.download_path(DOWNLOADS, "{v4_file}")),
    log:
        "logs/download_v4/{v4_file}.log",
    wildcard_constraints:
        v4_file=one_of(v4_plan.downloaded_names(DATASETS.values())),
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(300),
        runtime=growing(10),
        downloads=1,
    params:
        program=untracked_program(
            "download_file.py",
            lambda wildcards: [
                "--sha256",
                v4_plan.BY_NAME[wildcards.v4_file].sha256,
                v4_plan.url(DATASETS.values(), wildcards.v4_file),
            ],
        ),
    shell:
        "{params.program:q} {output.file:q} --log {log:q}"


rule import_v4:
    """Read the V4 recordings into the stored format."""
    input:
        files=lambda wildcards: [
            path if v4_plan.is_remote(DATASETS[wildcards.dataset]) else ancient(path)
            for path in v4_plan.verified_paths(DATASETS[wildcards.dataset], DOWNLOADS).values()
        ],
    output:
        responses=layout.RESPONSES,
    log:
        "logs/{dataset}/import_v4/{subject}.log",
    wildcard_constraints:
        dataset=of_kind("v4"),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        settings=lambda wildcards: v4_plan.job_settings(DATASETS[wildcards.dataset], DOWNLOADS),
        code=code("import_v4.py"),
    script:
        "../scripts/import_v4.py"
