rule write_maps:
    """Write channel results as volumes or surfaces, in the space of the responses."""
    input:
        table=layout.SUBJECT_TABLE.replace("{basis}", "channel"),
        responses=layout.RESPONSES,
        template=map_template,
    output:
        maps=directory("results/{dataset}/maps/{subject}/{population}"),
    log:
        "logs/{dataset}/write_maps/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(map_memory_mb),
        runtime=growing(10),
    params:
        code=code("write_maps.py"),
    script:
        "../scripts/write_maps.py"


rule draw_slices:
    """Draw axial slices through the channel results of a volume."""
    input:
        table=rules.write_maps.input.table,
        responses=layout.RESPONSES,
    output:
        png=report(
            "results/{dataset}/figures/slices/{subject}/{population}.png",
            category="Maps",
            labels={"dataset": "{dataset}", "subject": "{subject}", "population": "{population}"},
        ),
        pdf="results/{dataset}/figures/slices/{subject}/{population}.pdf",
        table="results/{dataset}/figures/slices/{subject}/{population}.tsv",
    log:
        "logs/{dataset}/draw_slices/{subject}/{population}.log",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(map_memory_mb),
        runtime=growing(5),
    params:
        settings=lambda w: STUDY.figures,
        code=code("draw_slices.py"),
    script:
        "../scripts/draw_slices.py"
