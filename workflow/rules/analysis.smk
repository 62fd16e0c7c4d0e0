include: "analysis_inputs.smk"


wildcard_constraints:
    basis=one_of(BASES),


rule decompose_brain:
    """Decompose each region once, for all populations, layers and alphas."""
    input:
        responses=layout.RESPONSES,
        first=fold_setting_responses,
    output:
        components=COMPONENTS,
    log:
        "logs/{dataset}/decompose_brain/{subject}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.decompose_brain, "mem_mb")),
        runtime=growing(cost(costs.decompose_brain, "minutes")),
    params:
        split=split_settings,
        code=code("decompose_brain.py"),
    script:
        "../scripts/decompose_brain.py"


# One rule under each basis's own name, so that resources can be set for each.
for basis_name, basis in BASES.items():

    rule:
        name:
            basis.rule
        input:
            **({"components": COMPONENTS} if basis.needs_components else {}),
            responses=layout.RESPONSES,
            first=first_responses if basis.needs_first_subject else fold_setting_responses,
            activations=own_and_first_activations if basis.needs_first_subject else own_activations,
        output:
            **({"summary": in_basis(SUMMARY, basis_name)} if basis.between_subjects else {}),
            scores=in_basis(layout.SCORES, basis_name),
        log:
            f"logs/{{dataset}}/{basis.rule}/{{subject}}/{{population}}.log",
        wildcard_constraints:
            subject="[^_/][^/]*",
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            mem_mb=growing(cost(basis.cost, "mem_mb")),
            runtime=growing(cost(basis.cost, "minutes")),
        params:
            basis=basis_name,
            split=split_settings,
            population=population_settings,
            analysis=analysis_settings(basis_name),
            code=code("score.py"),
        script:
            "../scripts/score.py"


rule score_between_subjects:
    """Score with subjects, not trials, as the brain's replicates."""
    input:
        responses=first_responses,
        first=first_responses,
        summaries=all_summaries,
        activations=own_activations,
    output:
        scores=layout.SCORES.replace("{subject}", layout.BETWEEN_SUBJECTS),
    log:
        "logs/{dataset}/score_between_subjects/{population}/{basis}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.score_between_subjects, "mem_mb")),
        runtime=growing(cost(costs.score_between_subjects, "minutes")),
    params:
        basis="{basis}",
        split=split_settings,
        population=population_settings,
        analysis=lambda wildcards: analysis_settings(wildcards.basis),
        order=all_summaries,
        code=code("score.py"),
    script:
        "../scripts/score.py"


rule tabulate_dimensions:
    """Give each dimension its intervals and its verdict."""
    input:
        scores=layout.SCORES,
    output:
        table=layout.SUBJECT_TABLE,
    log:
        "logs/{dataset}/tabulate_dimensions/{subject}/{population}/{basis}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.tabulate, "mem_mb")),
        runtime=growing(cost(costs.tabulate, "minutes")),
    params:
        settings=SETTINGS["verdicts"],
        code=code("tabulate_dimensions.py"),
    script:
        "../scripts/tabulate_dimensions.py"


rule join_tables:
    """Join all rows of a dataset."""
    input:
        tables=analyses(layout.SUBJECT_TABLE),
    output:
        table=table("reliability"),
    log:
        "logs/{dataset}/join_tables.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        # Snakemake sorts the inputs before it compares them, and the rows follow their order.
        order=analyses(layout.SUBJECT_TABLE),
        code=code("join_tables.py"),
    script:
        "../scripts/join_tables.py"


rule tabulate_pools:
    """Pool, split the gap, and compare layers and populations."""
    input:
        scores=analyses(layout.SCORES),
    output:
        pooled=table("pooled"),
        gap=table("gap"),
        comparison=table("comparison"),
    log:
        "logs/{dataset}/tabulate_pools.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.summarise, "mem_mb")),
        runtime=growing(cost(costs.summarise, "minutes")),
    params:
        settings=SETTINGS["verdicts"],
        order=analyses(layout.SCORES),
        code=code("tabulate_pools.py"),
    script:
        "../scripts/tabulate_pools.py"


rule tabulate_plan:
    """Forecast what more seeds and trials would give."""
    input:
        scores=analyses(layout.SCORES),
    output:
        table=table("plan"),
    log:
        "logs/{dataset}/tabulate_plan.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.summarise, "mem_mb")),
        runtime=growing(cost(costs.summarise, "minutes")),
    params:
        settings=SETTINGS["planner"],
        order=analyses(layout.SCORES),
        code=code("tabulate_plan.py"),
    script:
        "../scripts/tabulate_plan.py"
