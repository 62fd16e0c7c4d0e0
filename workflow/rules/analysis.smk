# The rules whose jobs hand a subject's summary to `score_between_subjects`.
SUMMARISING = {basis.rule for basis in BASES.values() if basis.between_subjects}


rule decompose_brain:
    """Decompose each region of a large dataset once, for all populations, layers and alphas."""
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
        population=lambda w: STUDY.population_params(w.population),
        fitted=any(BASES[name].fits for name in STUDY.options.bases),
        code=code("decompose_layers.py"),
    script:
        "../scripts/decompose_layers.py"


for batch in PLAN.scoring_batches:

    rule:
        name:
            batch.rule
        input:
            unpack(scoring(batch, lambda job: job.inputs)),
        output:
            **({"summary": layout.SUMMARY} if batch.rule in SUMMARISING else {}),
            scores=batch.paths(layout.SCORES),
        log:
            batch.log("logs/{dataset}/{stage}/{subject}/{population}/{basis}.log"),
        wildcard_constraints:
            **batch.constraints,
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            **sized(scoring(batch, lambda job: job.cost)),
        params:
            settings=scoring(batch, lambda job: job.params),
            code=code("score.py", scoring(batch, lambda job: job.loaders)),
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
        population=lambda w: STUDY.population_params(w.population),
        code=code("predict_responses.py"),
    script:
        "../scripts/predict_responses.py"


for batch in PLAN.table_batches:

    rule:
        name:
            batch.rule
        input:
            scores=batch.paths(layout.SCORES),
        output:
            tables=batch.paths(layout.SUBJECT_TABLE),
        log:
            batch.log("logs/{dataset}/tabulate_dimensions/{subject}/{population}/{basis}.log"),
        wildcard_constraints:
            **batch.constraints,
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            **sized(
                batch.cost(
                    lambda w: costs.tabulate(PLAN[w.dataset].workload(w.subject, w.population))
                )
            ),
        params:
            settings=asdict(STUDY.options.verdicts),
            code=code("tabulate_dimensions.py"),
        script:
            "../scripts/tabulate_dimensions.py"


rule write_tables:
    """Write all of a dataset's tables."""
    input:
        scores=lambda w: PLAN[w.dataset].scores,
        dimensions=lambda w: PLAN[w.dataset].subject_tables,
    output:
        **TABLES,
    log:
        "logs/{dataset}/write_tables.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(
            lambda w: costs.write_tables(PLAN[w.dataset].workloads, len(PLAN[w.dataset].subjects))
        ),
    params:
        settings={key: asdict(STUDY.options)[key] for key in ("verdicts", "planner")},
        baselines=STUDY.baselines,
        # Snakemake sorts the inputs before it compares them, and the rows follow their order.
        order=lambda w: PLAN[w.dataset].scores,
        code=code("write_tables.py"),
    script:
        "../scripts/write_tables.py"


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
        window=STUDY.options.verdicts.summary_window,
        code=code("tabulate_ranking.py"),
    script:
        "../scripts/tabulate_ranking.py"
