rule decompose_brain:
    """Decompose each region once, for all populations, layers and alphas."""
    input:
        responses="results/{dataset}/responses/{subject}.h5",
        first=lambda w: PLAN[w.dataset].first_responses(w.subject),
    output:
        components="results/{dataset}/scores/{subject}/components.h5",
    log:
        "logs/{dataset}/decompose_brain/{subject}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.decompose_brain(PLAN[w.dataset].workload(w.subject))),
    params:
        split=lambda w: PLAN[w.dataset].split_params(w.subject),
        code=code("decompose_brain.py"),
    script:
        "../scripts/decompose_brain.py"


rule decompose_layers:
    """Multiply and decompose each layer once, for all bases and all who saw the same images."""
    input:
        responses="results/{dataset}/responses/{subject}.h5",
        first=lambda w: PLAN[w.dataset].first_responses(w.subject),
        activations=lambda w: PLAN[w.dataset].activations(w.population, w.subject),
    output:
        decompositions="results/{dataset}/decompositions/{subject}/{population}.h5",
    log:
        "logs/{dataset}/decompose_layers/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.decompose_layers(PLAN[w.dataset].workload(w.subject, w.population))),
    params:
        split=lambda w: PLAN[w.dataset].split_params(w.subject),
        population=lambda w: PLAN.population_params(w.population),
        fitted=any(BASES[name].fits for name in STUDY.options.bases),
        code=code("decompose_layers.py"),
    script:
        "../scripts/decompose_layers.py"


# One rule under each basis's own name, so that resources can be set for each.
for basis_name, basis in BASES.items():

    rule:
        name:
            basis.rule
        input:
            **(
                {"components": rules.decompose_brain.output.components}
                if basis.needs_components
                else {}
            ),
            responses="results/{dataset}/responses/{subject}.h5",
            first=lambda w: PLAN[w.dataset].first_responses(w.subject, w.basis),
            activations=lambda w: PLAN[w.dataset].activations(w.population, w.subject, w.basis),
            decomposed=lambda w: PLAN[w.dataset].decompositions(w.population, w.subject, w.basis),
        output:
            **({"summary": layout.SUMMARY} if basis.between_subjects else {}),
            scores="results/{dataset}/scores/{subject}/{population}/{basis}.h5",
        log:
            f"logs/{{dataset}}/{basis.rule}/{{subject}}/{{population}}/{{basis}}.log",
        wildcard_constraints:
            subject="[^_/][^/]*",
            basis=basis_name,
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            **sized(
                lambda w: BASES[w.basis].cost(PLAN[w.dataset].workload(w.subject, w.population))
            ),
        params:
            basis=basis_name,
            split=lambda w: PLAN[w.dataset].split_params(w.subject),
            population=lambda w: PLAN.population_params(w.population),
            analysis=PLAN.analysis_params(*basis.ignores),
            code=code("score.py", lambda w: BASES[w.basis].within_subject),
        script:
            "../scripts/score.py"


rule score_between_subjects:
    """Score with subjects, not trials, as the brain's replicates."""
    input:
        responses=lambda w: PLAN[w.dataset].responses(PLAN[w.dataset].first),
        first=lambda w: PLAN[w.dataset].responses(PLAN[w.dataset].first),
        summaries=lambda w: PLAN[w.dataset].summaries(w.population, w.basis),
        activations=lambda w: PLAN[w.dataset].activations(w.population, PLAN[w.dataset].first),
        decomposed=lambda w: PLAN[w.dataset].decompositions(w.population, PLAN[w.dataset].first),
    output:
        scores="results/{dataset}/scores/_between/{population}/{basis}.h5",
    log:
        "logs/{dataset}/score_between_subjects/{population}/{basis}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(
            lambda w: BASES[w.basis].between_cost(
                PLAN[w.dataset].workload(PLAN[w.dataset].first, w.population),
                len(PLAN[w.dataset].subjects),
            )
        ),
    params:
        basis="{basis}",
        split=lambda w: PLAN[w.dataset].split_params(PLAN[w.dataset].first),
        population=lambda w: PLAN.population_params(w.population),
        analysis=lambda w: PLAN.analysis_params(*BASES[w.basis].ignores),
        order=lambda w: PLAN[w.dataset].summaries(w.population, w.basis),
        code=code("score.py", lambda w: BASES[w.basis].between_subjects),
    script:
        "../scripts/score.py"


rule predict_responses:
    """Store the held-out predictions of every channel, which only `predictions` asks for."""
    input:
        responses="results/{dataset}/responses/{subject}.h5",
        first=lambda w: PLAN[w.dataset].first_responses(w.subject),
        activations=lambda w: PLAN[w.dataset].activations(w.population, w.subject),
    output:
        predictions=layout.PREDICTIONS,
    log:
        "logs/{dataset}/predict_responses/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(
            lambda w: costs.predict_responses(PLAN[w.dataset].workload(w.subject, w.population))
        ),
    params:
        split=lambda w: PLAN[w.dataset].split_params(w.subject),
        population=lambda w: PLAN.population_params(w.population),
        code=code("predict_responses.py"),
    script:
        "../scripts/predict_responses.py"


rule tabulate_dimensions:
    """Give each dimension its intervals and its verdict."""
    input:
        scores="results/{dataset}/scores/{subject}/{population}/{basis}.h5",
    output:
        table="results/{dataset}/tables/{subject}/{population}/{basis}.tsv",
    log:
        "logs/{dataset}/tabulate_dimensions/{subject}/{population}/{basis}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.tabulate(PLAN[w.dataset].workload(w.subject, w.population))),
    params:
        settings=asdict(STUDY.options.verdicts),
        code=code("tabulate_dimensions.py"),
    script:
        "../scripts/tabulate_dimensions.py"


rule join_tables:
    """Join all rows of a dataset."""
    input:
        tables=lambda w: PLAN[w.dataset].subject_tables,
    output:
        table="results/{dataset}/reliability.tsv",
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
        order=lambda w: PLAN[w.dataset].subject_tables,
        code=code("join_tables.py"),
    script:
        "../scripts/join_tables.py"


rule tabulate_pools:
    """Pool, split the gap, compare layers and populations, and rank them."""
    input:
        scores=lambda w: PLAN[w.dataset].scores,
    output:
        pooled="results/{dataset}/pooled.tsv",
        gap="results/{dataset}/gap.tsv",
        comparison="results/{dataset}/comparison.tsv",
        ranking="results/{dataset}/ranking.tsv",
    log:
        "logs/{dataset}/tabulate_pools.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.summarise(PLAN[w.dataset].workloads)),
    params:
        settings=asdict(STUDY.options.verdicts),
        order=lambda w: PLAN[w.dataset].scores,
        code=code("tabulate_pools.py"),
    script:
        "../scripts/tabulate_pools.py"


rule tabulate_ranking:
    """Rank the populations across datasets."""
    input:
        scores=lambda w: [path for name in DATASETS for path in PLAN[name].scores],
    output:
        table="results/ranking.tsv",
    log:
        "logs/tabulate_ranking.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(
            lambda w: costs.summarise([one for name in DATASETS for one in PLAN[name].workloads])
        ),
    params:
        scores=lambda w: [[name, PLAN[name].scores] for name in DATASETS],
        code=code("tabulate_ranking.py"),
    script:
        "../scripts/tabulate_ranking.py"


rule tabulate_plan:
    """Forecast what more images, trials and seeds would give."""
    input:
        scores=lambda w: PLAN[w.dataset].scores,
    output:
        plan="results/{dataset}/plan.tsv",
        learning="results/{dataset}/learning.tsv",
    log:
        "logs/{dataset}/tabulate_plan.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.summarise(PLAN[w.dataset].workloads)),
    params:
        settings=asdict(STUDY.options.planner),
        order=lambda w: PLAN[w.dataset].scores,
        code=code("tabulate_plan.py"),
    script:
        "../scripts/tabulate_plan.py"
