rule write_nsd_maps:
    """Write channel results as NIfTI volumes or fsaverage surfaces."""
    input:
        table=NSD_CHANNEL_TABLE,
        responses=layout.RESPONSES,
    output:
        maps=directory(nsd_paths.MAPS),
    log:
        "logs/{dataset}/write_nsd_maps/{subject}/{population}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: 500 + size_of(wildcards).channels / 50),
        runtime=growing(10),
    params:
        code=code("write_nsd_maps.py"),
    script:
        "../scripts/write_nsd_maps.py"


rule draw_nsd_slices:
    """Draw axial slices through the channel results of a volume."""
    input:
        table=NSD_CHANNEL_TABLE,
        responses=layout.RESPONSES,
    output:
        png=report(
            f"{nsd_paths.SLICES}.png",
            category="Maps",
            labels={"dataset": "{dataset}", "subject": "{subject}", "population": "{population}"},
        ),
        pdf=f"{nsd_paths.SLICES}.pdf",
        table=f"{nsd_paths.SLICES}.tsv",
    log:
        "logs/{dataset}/draw_nsd_slices/{subject}/{population}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: 600 + size_of(wildcards).channels / 50),
        runtime=growing(5),
    params:
        settings=lambda wildcards: SETTINGS["figures"],
        code=code("draw_nsd_slices.py"),
    script:
        "../scripts/draw_nsd_slices.py"
