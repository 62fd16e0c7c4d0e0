from integrated_reliability.errors import listing

FIGURE = "results/{dataset}/figures/{name}"
# In the order of the report. The last has a rule of its own, since only it needs the simulations.
FIGURES = ("similarity", "layers", "gap", "ranks", "plan", "comparison", "figure1")
SIMULATED_FIGURE = "results/simulation/{name}"


def when_current(category):
    """A report category that refuses to report results which the config or inputs have outdated.

    `--report` runs no job, and Snakemake asks for a category only while it writes a report.
    """

    def check(wildcards):
        if pending := ENGINE.pending_rules():
            names = listing(pending)
            sys.exit(
                f"Error: The results are out of date: {names} would run. Run the same command "
                "without --report first, or add --report-after-run."
            )
        return category

    return check


def figure_outputs(pattern, *names):
    """Named outputs for each figure's PNG, PDF, numbers and caption."""
    outputs = {}
    for name in names:
        stem = pattern.replace("{name}", name)
        outputs[name] = report(
            f"{stem}.png",
            caption=f"../report/{name}.rst",
            category=when_current("Figures"),
            subcategory="{dataset}" if "{dataset}" in pattern else "simulation",
            labels={"figure": name},
        )
        endings = {"pdf": "pdf", "numbers": "tsv", "caption": "caption.html"}
        outputs |= {f"{name}_{key}": f"{stem}.{end}" for key, end in endings.items()}
    return outputs


def dimension_count(wildcards):
    """About how many rows a dataset's reliability table has."""
    return sum(
        work.layers * (work.recording.channels + work.targets)
        for subject in subjects_of(wildcards.dataset)
        for work in (workload(wildcards.dataset, subject, name) for name in POPULATIONS)
    )


def drawing_memory(wildcards):
    style = SETTINGS["figures"]
    pixels = 25 * style["rows"] * (style["dpi"] * style["font_size"] / 8) ** 2
    return 700 + dimension_count(wildcards) / 1500 + pixels / 5e4


def drawing_minutes(wildcards):
    return 5 + dimension_count(wildcards) / 5e5


def figures_of(wildcards):
    return expand(f"{FIGURE}.png", dataset=wildcards.dataset, name=FIGURES)


def all_figures(wildcards):
    return [
        *expand(f"{FIGURE}.png", dataset=DATASETS, name=FIGURES),
        *expand(f"{SIMULATED_FIGURE}.png", name="figure1"),
    ]


def style_settings(*keys):
    return {key: SETTINGS["figures"][key] for key in keys}


SIMULATED_VALUES = (
    SETTINGS["simulation"]["stimuli"]
    * SETTINGS["simulation"]["dimensions"]
    * (SETTINGS["simulation"]["models"] + SETTINGS["simulation"]["brains"] + 10)
)
