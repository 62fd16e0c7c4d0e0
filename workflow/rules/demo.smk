from integrated_reliability.datasets.demo.dataset import Demo

DEMOS = {name: each for name, each in DATASETS.items() if isinstance(each, Demo)}
# The teachers are the longest job, and the whole brain waits for them.
TEACHERS_FIRST = 1


rule draw_demo_training_images:
    """Generate labelled pictures for the networks to learn from."""
    output:
        images="results/{dataset}/synthetic/training-images.zip",
    log:
        "logs/{dataset}/draw_demo_training_images.log",
    wildcard_constraints:
        dataset=one_of(DEMOS),
    priority: TEACHERS_FIRST
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(400),
        runtime=growing(10),
    params:
        settings=lambda w: DEMOS[w.dataset].settings(w, "seed", "training_images"),
        code=code("write_demo.py"),
    script:
        "../scripts/write_demo.py"


rule design_demo_experiment:
    """Generate the stimuli and the order of the trials, in NSD's layout."""
    output:
        design="results/{dataset}/synthetic/nsddata/experiments/nsd/nsd_expdesign.mat",
        stimuli="results/{dataset}/synthetic/nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5",
    log:
        "logs/{dataset}/design_demo_experiment.log",
    wildcard_constraints:
        dataset=one_of(DEMOS),
    priority: TEACHERS_FIRST
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda w: 400 + DEMOS[w.dataset].entry["own_images"] / 40),
        runtime=growing(10),
    params:
        settings=lambda w: DEMOS[w.dataset].settings(w, "seed", "shared_images", "own_images"),
        code=code("write_demo.py"),
    script:
        "../scripts/write_demo.py"


rule train_demo_teachers:
    """Train networks with seeds of their own, and keep what they share as the brain's signal."""
    input:
        labelled="results/{dataset}/synthetic/training-images.zip",
        stimuli="results/{dataset}/synthetic/nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5",
    output:
        latents="results/{dataset}/synthetic/latents.h5",
    log:
        "logs/{dataset}/train_demo_teachers.log",
    wildcard_constraints:
        dataset=one_of(DEMOS),
    priority: TEACHERS_FIRST
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda w: DEMOS[w.dataset].teachers_cost),
    params:
        settings=lambda w: DEMOS[w.dataset].teacher_params(POPULATIONS.values()),
        code=code("train_demo_teachers.py"),
    script:
        "../scripts/train_demo_teachers.py"


rule write_demo_anatomy:
    """Write a synthetic subject's regions and true ncsnr, in NSD's layout."""
    output:
        fully_explained="results/{dataset}/synthetic/nsddata/ppdata/subj0{subject}/func1pt8mm/roi/fully_explained.nii.gz",
        partly_missed="results/{dataset}/synthetic/nsddata/ppdata/subj0{subject}/func1pt8mm/roi/partly_missed.nii.gz",
        ncsnr="results/{dataset}/synthetic/nsddata_betas/ppdata/subj0{subject}/func1pt8mm/betas_fithrf/ncsnr.nii.gz",
    log:
        "logs/{dataset}/write_demo_anatomy/subj0{subject}.log",
    wildcard_constraints:
        dataset=one_of(DEMOS),
        subject="[1-3]",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(400),
        runtime=growing(5),
    params:
        settings=lambda w: DEMOS[w.dataset].settings(w, "voxels"),
        code=code("write_demo.py"),
    script:
        "../scripts/write_demo.py"


rule write_demo_betas:
    """Write one session of a synthetic subject, in NSD's layout."""
    input:
        design="results/{dataset}/synthetic/nsddata/experiments/nsd/nsd_expdesign.mat",
        latents="results/{dataset}/synthetic/latents.h5",
    output:
        betas="results/{dataset}/synthetic/nsddata_betas/ppdata/subj0{subject}/func1pt8mm/betas_fithrf/betas_session{session}.hdf5",
    log:
        "logs/{dataset}/write_demo_betas/subj0{subject}/{session}.log",
    wildcard_constraints:
        dataset=one_of(DEMOS),
        subject="[1-3]",
        session=r"\d\d",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda w: DEMOS[w.dataset].betas_memory_mb),
        runtime=growing(10),
    params:
        settings=lambda w: DEMOS[w.dataset].settings(w, "seed", "voxels", "sessions"),
        code=code("write_demo.py"),
    script:
        "../scripts/write_demo.py"
