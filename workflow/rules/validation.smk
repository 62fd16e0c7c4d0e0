from integrated_reliability.pipeline.config import resolve_options

STUDIES = [
    "coverage",
    "pooled_coverage",
    "bias",
    "fold_coverage",
    "false_mismatches",
    "found_mismatches",
]


rule run_study:
    """Measure one property of the method on planted truth."""
    output:
        table="results/validation/studies/{study}.tsv",
    log:
        "logs/validation/run_study/{study}.log",
    wildcard_constraints:
        study=one_of(STUDIES),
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
        tables=expand(rules.run_study.output.table, study=STUDIES),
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
        settings=SETTINGS["figures"],
        code=code("draw_validation.py"),
    script:
        "../scripts/draw_validation.py"


rule backtest_planner:
    """Forecast from a part of the first subject's data, and measure the whole."""
    input:
        responses=first_responses,
        activations=own_activations,
    output:
        table="results/validation/planner/{dataset}/{population}.tsv",
    log:
        "logs/validation/backtest_planner/{dataset}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda w: 3 * cost(costs.score_channels, "mem_mb")(w)),
        runtime=growing(cost(costs.score_channels, "minutes")),
    params:
        split=split_settings,
        population=population_settings,
        analysis=DEFAULT_ANALYSIS | {"seed": ANALYSIS["seed"]},
        code=code("backtest_planner.py"),
    script:
        "../scripts/backtest_planner.py"


rule validation:
    """The evidence on planted truth, and the planner's check and the verdicts on this config."""
    input:
        rules.draw_validation.output,
        expand(rules.backtest_planner.output.table, dataset=DATASETS, population=POPULATIONS),
        expand(table("pooled"), dataset=DATASETS),
