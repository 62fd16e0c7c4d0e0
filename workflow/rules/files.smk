from integrated_reliability.datasets.files import plan as files_plan


rule import_responses:
    """Read one subject of a lab's own recordings into the stored format."""
    input:
        files=lambda wildcards: ancient(
            files_plan.input_files(DATASETS[wildcards.dataset], wildcards.subject)
        ),
    output:
        responses=layout.RESPONSES,
    log:
        "logs/{dataset}/import_responses/{subject}.log",
    wildcard_constraints:
        dataset=of_kind("files"),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(
            lambda wildcards: files_plan.import_memory_mb(
                DATASETS[wildcards.dataset], wildcards.subject
            )
        ),
        runtime=growing(
            lambda wildcards: 10 + size_of(wildcards).trials * size_of(wildcards).channels / 2e7
        ),
    params:
        settings=lambda wildcards: files_plan.job_settings(
            DATASETS[wildcards.dataset], wildcards.subject
        ),
        code=code("import_responses.py"),
    script:
        "../scripts/import_responses.py"
