from integrated_reliability.networks.sources import network, trained, zoo
from integrated_reliability.networks.sources.base import ImportedSource

for archive, kind in {"cifar10": trained.Trained, "zoo": zoo.Zoo}.items():
    ARCHIVES = {
        os.path.relpath(path, DOWNLOADS): source.download_arguments
        for source in POPULATIONS.values()
        if isinstance(source, kind)
        for path in source.downloads
    }

    rule:
        """Download the official CIFAR-10 archive, or a model zoo's, and verify any checksum."""
        name:
            f"download_{archive}"
        output:
            archive=update(os.path.join(DOWNLOADS, "{path}")),
        log:
            f"logs/networks/download_{archive}/{{path}}.log",
        wildcard_constraints:
            path=one_of(ARCHIVES),
        localrule: True
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            mem_mb=growing(300),
            runtime=growing(240),
            downloads=1,
        params:
            program=untracked_program("download_file.py", lambda w, own=ARCHIVES: own[w.path]),
        shell:
            "{params.program:q} {output.archive:q} --log {log:q}"


rule download_weights:
    """Download the weights of a torchvision, timm or Hugging Face model."""
    output:
        weights=update(os.path.join(DOWNLOADS, network.WEIGHTS)),
    log:
        "logs/networks/download_weights/{model}/{weights}.log",
    wildcard_constraints:
        model=network.MODEL_NAME,
        weights=r"\w+",
    localrule: True
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
        downloads=1,
    params:
        program=untracked_program("download_weights.py"),
    shell:
        "{params.program:q} {wildcards.model:q} {wildcards.weights:q}"
        " {output.weights:q} --log {log:q}"


rule store_training_images:
    """Decode and resize the labelled images, once for all seeds."""
    input:
        images=lambda w: file_of(POPULATIONS[w.population].training_images_job()),
    output:
        images=trained.TRAINING_IMAGES,
    log:
        "logs/networks/{population}/store_training_images.log",
    wildcard_constraints:
        population=populations_of(trained.Trained),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda w: POPULATIONS[w.population].training_images_job().cost),
    params:
        settings=lambda w: POPULATIONS[w.population].training_images_job().params,
        code=code("store_training_images.py"),
    script:
        "../scripts/store_training_images.py"


rule train_network:
    """Train one seed, on one thread so that its weights do not depend on the cores."""
    input:
        images=rules.store_training_images.output.images,
    output:
        checkpoint=trained.CHECKPOINT,
    log:
        "logs/networks/{population}/train_network/{seed}.log",
    wildcard_constraints:
        population=populations_of(trained.Trained),
        seed=r"seed\d+",
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda w: POPULATIONS[w.population].training_job(w.seed).cost),
        gpu=GPUS,
    params:
        settings=lambda w: POPULATIONS[w.population].training_job(w.seed).params,
        code=code("train_network.py"),
    script:
        "../scripts/train_network.py"


rule tabulate_accuracy:
    """Tabulate each trained seed's accuracy on the test images."""
    input:
        checkpoints=lambda w: POPULATIONS[w.population].checkpoints,
    output:
        table=trained.ACCURACY,
    log:
        "logs/networks/{population}/tabulate_accuracy.log",
    wildcard_constraints:
        population=populations_of(trained.Trained),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        settings=lambda w: POPULATIONS[w.population].accuracy_params(),
        code=code("tabulate_accuracy.py"),
    script:
        "../scripts/tabulate_accuracy.py"


rule resize_images:
    """Decode and resize a set of stimuli, once for all seeds."""
    input:
        images=lambda w: file_of(PLAN[w.dataset].resizing_job(w.population, w.stimulus_set)),
        model=lambda w: POPULATIONS[w.population].model_files,
    output:
        images=network.RESIZED,
    log:
        "logs/{dataset}/resize_images/{population}/{stimulus_set}.log",
    wildcard_constraints:
        population=populations_of(network.NetworkSource),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda w: PLAN[w.dataset].resizing_job(w.population, w.stimulus_set).cost),
    params:
        settings=lambda w: PLAN[w.dataset].resizing_job(w.population, w.stimulus_set).params,
        code=code("resize_images.py"),
    script:
        "../scripts/resize_images.py"


rule extract_activations:
    """Compute all layers of one seed for a set of stimuli."""
    input:
        images=rules.resize_images.output.images,
        weights=lambda w: file_of(
            PLAN[w.dataset].extraction_job(w.population, w.stimulus_set, w.seed)
        ),
        architecture=lambda w: as_inputs((path, False) for path in POPULATIONS[w.population].files),
        model=lambda w: POPULATIONS[w.population].model_files,
    output:
        activations="results/{dataset}/activations/{population}/{stimulus_set}/{seed}.h5",
    log:
        "logs/{dataset}/extract_activations/{population}/{stimulus_set}/{seed}.log",
    wildcard_constraints:
        population=populations_of(network.NetworkSource),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda w: PLAN[w.dataset].extraction_job(w.population, w.stimulus_set, w.seed).cost),
        gpu=lambda w: 0 if POPULATIONS[w.population].is_baseline else GPUS,
    params:
        settings=lambda w: PLAN[w.dataset]
        .extraction_job(w.population, w.stimulus_set, w.seed)
        .params,
        code=code("extract_activations.py", lambda w: [POPULATIONS[w.population].load]),
    script:
        "../scripts/extract_activations.py"


for batch in PLAN.feature_batches:

    rule:
        name:
            batch.rule
        input:
            features=batch.joined(
                lambda w: as_inputs(
                    filter(None, [POPULATIONS[w.population].import_job(w.seed).file])
                )
            ),
        output:
            activations=batch.paths(layout.ACTIVATIONS),
        log:
            batch.log("logs/{dataset}/import_features/{population}/{stimulus_set}/{seed}.log"),
        wildcard_constraints:
            **batch.constraints,
            stimulus_set=ImportedSource.ALL_IMAGES,
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            **sized(batch.cost(lambda w: POPULATIONS[w.population].import_job(w.seed).cost)),
        params:
            settings=batch.each(lambda w: PLAN.feature_params(w.population, w.seed)),
            code=code("import_features.py", batch.each(lambda w: POPULATIONS[w.population].store)),
        script:
            "../scripts/import_features.py"
