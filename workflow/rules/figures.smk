from integrated_reliability.figures.bases import traits

BASELINES = [name for name, source in POPULATIONS.items() if source.is_baseline]
TRAITS = [
    [basis.heading, basis.description, basis.ranked, basis.tests_model, basis.fits]
    for basis in map(traits, STUDY.options.bases)
]


rule simulate:
    """Simulate the paper's three scenarios, and estimate their correlations."""
    output:
        table="results/simulation/simulation.tsv",
    log:
        "logs/simulation/simulate.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.simulate(STUDY.simulation)),
    params:
        settings=STUDY.simulation,
        code=code("simulate.py"),
    script:
        "../scripts/simulate.py"


rule draw_simulation:
    """Draw Figure 1 from the simulations alone."""
    input:
        simulation=rules.simulate.output.table,
    output:
        **figure_outputs("results/simulation", "figure1"),
    log:
        "logs/simulation/draw_simulation.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        settings={key: STUDY.figures[key] for key in ("font", "font_size", "dpi")},
        code=drawing_code("draw_simulation.py"),
    script:
        "../scripts/draw_simulation.py"


rule simulation:
    """The simulations and their figure. They need no data."""
    input:
        rules.draw_simulation.output.figure1,


rule draw_figures:
    """Draw a dataset's results."""
    input:
        **TABLES,
        # In parts, so that no more than one is held with all its columns.
        dimensions=lambda w: PLAN[w.dataset].subject_tables,
        simulation=rules.simulate.output.table,
        stimuli=lambda w: as_inputs(file for _, file in shown_stimuli(w.dataset)),
    output:
        **figure_outputs("results/{dataset}/figures", *layout.FIGURES),
        **optional_figures("results/{dataset}/figures"),
    log:
        "logs/{dataset}/draw_figures.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: costs.draw(PLAN[w.dataset].workloads, STUDY.figures)),
    params:
        settings=STUDY.figures,
        margin=STUDY.options.verdicts.margin,
        baselines=BASELINES,
        traits=TRAITS,
        order=lambda w: PLAN[w.dataset].subject_tables,
        optional=list(layout.OPTIONAL_FIGURES),
        prefixes=lambda w: [prefix for prefix, _ in shown_stimuli(w.dataset)],
        images=lambda w: [content_hash(file) for _, file in shown_stimuli(w.dataset)],
        code=drawing_code("draw_figures.py"),
    script:
        "../scripts/draw_figures.py"


rule draw_universality:
    """Draw brain similarity against universality, beside the authors' published values."""
    input:
        dimensions=lambda w: [
            path for path in PLAN[w.dataset].subject_tables if Path(path).stem == "model_pc"
        ],
    output:
        **figure_outputs("results/{dataset}/figures", "universality"),
    log:
        "logs/{dataset}/draw_universality.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(5),
    params:
        settings={key: STUDY.figures[key] for key in ("font", "font_size", "dpi", "rows", "points")},
        order=lambda w: PLAN[w.dataset].subject_tables,
        code=drawing_code("draw_universality.py"),
    script:
        "../scripts/draw_universality.py"


rule draw_across_datasets:
    """Draw the ranking across datasets, and put it into a sentence."""
    input:
        ranking=rules.tabulate_ranking.output.table,
    output:
        **figure_outputs("results", "across_datasets"),
        sentence="results/findings.txt",
    log:
        "logs/draw_across_datasets.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=growing(5),
    params:
        settings={key: STUDY.figures[key] for key in ("font", "font_size", "dpi", "rows")},
        margin=STUDY.options.verdicts.margin,
        baselines=BASELINES,
        traits=TRAITS,
        code=drawing_code("draw_across_datasets.py"),
    script:
        "../scripts/draw_across_datasets.py"
