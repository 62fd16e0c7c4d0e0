from integrated_reliability.datasets.demo import plan as demo_plan


rule draw_demo_training_images:
    """Generate labelled pictures for the networks to learn from."""
    output:
        images=demo_plan.TRAINING_IMAGES,
    log:
        "logs/{dataset}/draw_demo_training_images.log",
    wildcard_constraints:
        dataset=of_kind("demo"),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(400),
        runtime=growing(10),
    params:
        settings=lambda wildcards: demo_plan.pick(
            DATASETS[wildcards.dataset], "seed", "training_images"
        ),
        code=code("draw_demo_training_images.py"),
    script:
        "../scripts/draw_demo_training_images.py"


rule design_demo_experiment:
    """Generate the stimuli and the order of the trials, in NSD's layout."""
    output:
        design=demo_plan.DESIGN,
        stimuli=demo_plan.STIMULI,
    log:
        "logs/{dataset}/design_demo_experiment.log",
    wildcard_constraints:
        dataset=of_kind("demo"),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: 400 + DATASETS[wildcards.dataset]["own_images"] / 40),
        runtime=growing(10),
    params:
        settings=lambda wildcards: demo_plan.pick(
            DATASETS[wildcards.dataset], "seed", "own_images", "shared_images"
        ),
        code=code("design_demo_experiment.py"),
    script:
        "../scripts/design_demo_experiment.py"


rule train_demo_teachers:
    """Train networks with seeds of their own, and keep what they share as the brain's signal."""
    input:
        labelled=demo_plan.TRAINING_IMAGES,
        stimuli=demo_plan.STIMULI,
    output:
        latents=demo_plan.LATENTS,
    log:
        "logs/{dataset}/train_demo_teachers.log",
    wildcard_constraints:
        dataset=of_kind("demo"),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(
            lambda wildcards: 2000 + DATASETS[wildcards.dataset]["training_images"] / 100
        ),
        runtime=growing(
            lambda wildcards: 10
            + DATASETS[wildcards.dataset]["teachers"]
            * DATASETS[wildcards.dataset]["training_images"]
            / 2000
        ),
    params:
        settings=lambda wildcards: demo_plan.teacher_settings(DATASETS[wildcards.dataset], SETTINGS),
        code=code("train_demo_teachers.py"),
    script:
        "../scripts/train_demo_teachers.py"


rule write_demo_anatomy:
    """Write a synthetic subject's regions and true ncsnr, in NSD's layout."""
    output:
        **demo_plan.ATLASES,
        ncsnr=f"{demo_plan.BETAS_FOLDER}/ncsnr.nii.gz",
    log:
        "logs/{dataset}/write_demo_anatomy/subj0{number}.log",
    wildcard_constraints:
        dataset=of_kind("demo"),
        number="[1-3]",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(400),
        runtime=growing(5),
    params:
        settings=lambda wildcards: demo_plan.pick(
            DATASETS[wildcards.dataset], "voxels", subject=int(wildcards.number)
        ),
        code=code("write_demo_anatomy.py"),
    script:
        "../scripts/write_demo_anatomy.py"


rule write_demo_betas:
    """Write one session of a synthetic subject, in NSD's layout."""
    input:
        design=demo_plan.DESIGN,
        latents=demo_plan.LATENTS,
    output:
        betas=f"{demo_plan.BETAS_FOLDER}/betas_session{{session}}.hdf5",
    log:
        "logs/{dataset}/write_demo_betas/subj0{number}/{session}.log",
    wildcard_constraints:
        dataset=of_kind("demo"),
        number="[1-3]",
        session=r"\d\d",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: demo_plan.betas_memory_mb(DATASETS[wildcards.dataset])),
        runtime=growing(10),
    params:
        settings=lambda wildcards: demo_plan.pick(
            DATASETS[wildcards.dataset],
            "seed",
            "voxels",
            "sessions",
            subject=int(wildcards.number),
            session=int(wildcards.session),
        ),
        code=code("write_demo_betas.py"),
    script:
        "../scripts/write_demo_betas.py"
