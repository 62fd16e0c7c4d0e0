report: "../report/workflow.rst"


rule write_provenance:
    """Record the settings, inputs, weights and software behind a dataset's tables."""
    input:
        unpack(lambda w: PLAN[w.dataset].stored_stages),
    output:
        record="results/{dataset}/provenance.json",
    log:
        "logs/{dataset}/write_provenance.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.write_provenance(PLAN[w.dataset].workloads)),
    params:
        settings=lambda w: PLAN[w.dataset].provenance_params | twins_kept(w.dataset),
        code=code("write_provenance.py"),
    script:
        "../scripts/write_provenance.py"


rule write_findings:
    """Put a dataset's findings into words, on a page with its figures, tables and methods."""
    input:
        **TABLES,
        overview=rules.draw_figures.output.overview,
        slices=lambda w: [
            path for path in DATASETS[w.dataset].extra_targets(STUDY.needs) if "/slices/" in path
        ],
        provenance=rules.write_provenance.output.record,
    output:
        page="results/{dataset}/findings.html",
        sentence="results/{dataset}/findings.txt",
        table=report(
            "results/{dataset}/findings.tsv",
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
        settings=lambda w: {"templates": fingerprint(str(layout.LIBRARY / "report" / "templates"))},
        traits=TRAITS,
        figures=[*layout.FIGURES, *layout.OPTIONAL_FIGURES],
        code=drawing_code("write_findings.py"),
    script:
        "../scripts/write_findings.py"
