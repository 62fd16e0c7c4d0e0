include: "analysis_inputs.smk"


rule decompose_brain:
    """Decompose each region once, for all populations, layers and alphas."""
    input:
        responses=layout.RESPONSES,
        first=first_responses,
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
        settings=split_settings,
        code=code("decompose_brain.py"),
    script:
        "../scripts/decompose_brain.py"


rule score_channels:
    """Predict each voxel or unit from each seed, and correlate."""
    input:
        responses=layout.RESPONSES,
        first=first_responses,
        activations=activations_for(own_subject),
    output:
        scores=scores_in("channel"),
    log:
        "logs/{dataset}/score_channels/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.score_channels, "mem_mb")),
        runtime=growing(cost(costs.score_channels, "minutes")),
    params:
        settings=score_settings("seed", "control"),
        code=code("score_channels.py"),
    script:
        "../scripts/score_channels.py"


rule score_brain_pcs:
    """Predict each of the brain's PCs from each seed, and correlate."""
    input:
        responses=layout.RESPONSES,
        first=first_responses,
        components=rules.decompose_brain.output.components,
        activations=activations_for(own_subject),
    output:
        scores=scores_in("brain_pc"),
    log:
        "logs/{dataset}/score_brain_pcs/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.score_brain_pcs, "mem_mb")),
        runtime=growing(cost(costs.score_brain_pcs, "minutes")),
    params:
        settings=score_settings("seed", "control", "components"),
        code=code("score_brain_pcs.py"),
    script:
        "../scripts/score_brain_pcs.py"


rule score_model_pcs:
    """Predict a reference seed's PCs from the other seeds and from the brain, and correlate."""
    input:
        responses=layout.RESPONSES,
        first=anchor_responses,
        components=rules.decompose_brain.output.components,
        activations=activations_for(own_subject, first_subject),
    output:
        scores=scores_in("model_pc"),
        decodings=DECODINGS,
    log:
        "logs/{dataset}/score_model_pcs/{subject}/{population}.log",
    wildcard_constraints:
        subject="[^_/][^/]*",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.score_model_pcs, "mem_mb")),
        runtime=growing(cost(costs.score_model_pcs, "minutes")),
    params:
        settings=score_settings("seed", "control", "components", "reference_seeds"),
        code=code("score_model_pcs.py"),
    script:
        "../scripts/score_model_pcs.py"


rule score_between_subjects:
    """Correlate the subjects' decodings of the same PCs."""
    input:
        first=anchor_responses,
        decodings=all_decodings,
        activations=activations_for(first_subject),
    output:
        scores=scores_in("model_pc", layout.BETWEEN_SUBJECTS),
    log:
        "logs/{dataset}/score_between_subjects/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(cost(costs.score_between_subjects, "mem_mb")),
        runtime=growing(cost(costs.score_between_subjects, "minutes")),
    params:
        settings=score_settings("components", "reference_seeds"),
        order=all_decodings,
        code=code("score_between_subjects.py"),
    script:
        "../scripts/score_between_subjects.py"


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
