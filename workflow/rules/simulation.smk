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
        mem_mb=growing(500 + SIMULATED_VALUES / 1e5),
        runtime=growing(5 + SIMULATED_VALUES / 1e8),
    params:
        settings=SETTINGS["simulation"],
        code=code("simulate.py"),
    script:
        "../scripts/simulate.py"


rule draw_simulation:
    """Draw Figure 1 from the simulations alone."""
    input:
        simulation=rules.simulate.output.table,
    output:
        **figure_outputs(SIMULATED_FIGURE, "figure1"),
    log:
        "logs/simulation/draw_simulation.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        settings=style_settings("font", "font_size", "dpi"),
        code=code("draw_figure1.py"),
    script:
        "../scripts/draw_figure1.py"


rule simulation:
    """The simulations and their figure. They need no data."""
    input:
        rules.draw_simulation.output.figure1,
