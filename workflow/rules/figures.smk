include: "figures_inputs.smk"
include: "simulation.smk"


rule draw_figures:
    """Draw a dataset's results."""
    input:
        # In parts, so that no more than one is held with all its columns.
        dimensions=analyses(layout.SUBJECT_TABLE),
        pooled=table("pooled"),
        gap=table("gap"),
        plan=table("plan"),
        comparison=table("comparison"),
    output:
        **figure_outputs(FIGURE, *FIGURES[:-1]),
    log:
        "logs/{dataset}/draw_figures.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(drawing_memory),
        runtime=growing(drawing_minutes),
    params:
        settings=SETTINGS["figures"],
        code=code("draw_figures.py"),
    script:
        "../scripts/draw_figures.py"


rule draw_figure1:
    """Draw Figure 1 with a dataset's results beside panel d."""
    input:
        simulation=rules.simulate.output.table,
        dimensions=analyses(layout.SUBJECT_TABLE),
    output:
        **figure_outputs(FIGURE, "figure1"),
    log:
        "logs/{dataset}/draw_figure1.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(drawing_memory),
        runtime=growing(drawing_minutes),
    params:
        settings=style_settings("font", "font_size", "dpi", "rows", "points"),
        order=analyses(layout.SUBJECT_TABLE),
        code=code("draw_figure1.py"),
    script:
        "../scripts/draw_figure1.py"
