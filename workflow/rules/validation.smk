VALIDATION_STUDIES = [
    "coverage",
    "pooled_coverage",
    "bias",
    "fold_coverage",
    "false_mismatches",
    "found_mismatches",
    "ranking_winners",
    "group_verdicts",
    "geometry_coverage",
    "added_shares",
]


rule run_study:
    """Measure one property of the method on planted truth."""
    output:
        table="results/validation/studies/{study}.tsv",
    log:
        "logs/validation/run_study/{study}.log",
    wildcard_constraints:
        study=one_of(VALIDATION_STUDIES),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=growing(30),
    params:
        # The studies run with the schema's defaults.
        settings=resolve_options({}),
        code=code("run_study.py"),
    script:
        "../scripts/run_study.py"


rule join_studies:
    """Join the studies into one table."""
    input:
        tables=expand(rules.run_study.output.table, study=VALIDATION_STUDIES),
    output:
        table="results/validation/evidence.tsv",
    log:
        "logs/validation/join_studies.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("join_tables.py"),
    script:
        "../scripts/join_tables.py"


rule draw_validation:
    """Draw the evidence."""
    input:
        table=rules.join_studies.output.table,
    output:
        pdf="results/validation/evidence.pdf",
        png="results/validation/evidence.png",
    log:
        "logs/validation/draw_validation.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(600),
        runtime=growing(5),
    params:
        settings=STUDY.figures,
        code=code("draw_validation.py"),
    script:
        "../scripts/draw_validation.py"


rule backtest_planner:
    """Forecast from a part of the first subject's data, and measure the whole."""
    input:
        responses=lambda w: PLAN[w.dataset].responses(PLAN[w.dataset].first),
        activations=lambda w: PLAN[w.dataset].activations(w.population, PLAN[w.dataset].first),
    output:
        table="results/validation/planner/{dataset}/{population}.tsv",
    log:
        "logs/validation/backtest_planner/{dataset}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(
            lambda w: costs.backtest_planner(
                PLAN[w.dataset].workload(PLAN[w.dataset].first, w.population)
            )
        ),
    params:
        split=lambda w: PLAN[w.dataset].split_params(PLAN[w.dataset].first),
        population=lambda w: STUDY.population_params(w.population),
        analysis=STUDY.analysis_params("components", "reference_seeds", "control"),
        code=code("backtest_planner.py"),
    script:
        "../scripts/backtest_planner.py"


rule validation:
    """The evidence on planted truth, and the planner's check and the verdicts on this config."""
    input:
        rules.draw_validation.output,
        expand(rules.backtest_planner.output.table, dataset=DATASETS, population=POPULATIONS),
        expand("results/{dataset}/pooled.tsv", dataset=DATASETS),
