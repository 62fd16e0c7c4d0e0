include: "report_inputs.smk"


report: "../report/workflow.rst"


rule write_provenance:
    """Record the settings, inputs, weights and software behind a dataset's tables."""
    input:
        unpack(stored_stages),
    output:
        record=PROVENANCE,
    log:
        "logs/{dataset}/write_provenance.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: 500 + dimension_count(wildcards) / 2000),
        runtime=growing(lambda wildcards: 10 + dimension_count(wildcards) / 1e5),
    params:
        settings=provenance_settings,
        code=code("write_provenance.py"),
    script:
        "../scripts/write_provenance.py"


rule write_findings:
    """Put a dataset's findings into words, on a page with its figures, tables and methods."""
    input:
        **result_tables(),
        figures=figures_of,
        provenance=rules.write_provenance.output.record,
    output:
        page=f"{FINDINGS}.html",
        table=report(
            f"{FINDINGS}.tsv",
            caption="../report/findings.rst",
            category=when_current("Findings"),
            labels={"dataset": "{dataset}"},
        ),
    log:
        "logs/{dataset}/write_findings.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        settings=lambda wildcards: {"templates": fingerprint(TEMPLATES)},
        code=code("write_findings.py"),
    script:
        "../scripts/write_findings.py"
