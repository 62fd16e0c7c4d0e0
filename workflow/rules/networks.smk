include: "networks_inputs.smk"


rule download_cifar10:
    """Download the official CIFAR-10 archive, and verify its checksum."""
    output:
        archive=update(os.path.join(DOWNLOADS, trained.CIFAR10)),
    log:
        "logs/networks/download_cifar10.log",
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(300),
        runtime=growing(180),
        downloads=1,
    params:
        program=untracked_program(
            "download_file.py",
            lambda wildcards: trained.CIFAR10_DOWNLOAD,
        ),
    shell:
        "{params.program:q} {output.archive:q} --log {log:q}"


rule download_zoo:
    """Download a model zoo's zip or tar."""
    output:
        archive=update(os.path.join(DOWNLOADS, zoo.ARCHIVE)),
    log:
        "logs/networks/download_zoo/{source}.log",
    wildcard_constraints:
        source="[0-9a-f]{16}",
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(300),
        runtime=growing(240),
        downloads=1,
    params:
        program=untracked_program("download_file.py", zoo_download),
    shell:
        "{params.program:q} {output.archive:q} --log {log:q}"


rule download_weights:
    """Download the weights of a torchvision or timm model."""
    output:
        weights=update(os.path.join(DOWNLOADS, pretrained.WEIGHTS)),
    log:
        "logs/networks/download_weights/{model}/{weights}.log",
    wildcard_constraints:
        model=pretrained.MODEL_NAME,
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
        images=file_of(training_images_job),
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
        **sized(lambda wildcards: training_images_job(wildcards).cost),
    params:
        settings=lambda wildcards: training_images_job(wildcards).params,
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
        **sized(lambda wildcards: training_job(wildcards).cost),
        gpu=GPUS,
    params:
        settings=lambda wildcards: training_job(wildcards).params,
        code=code("train_network.py"),
    script:
        "../scripts/train_network.py"


rule tabulate_accuracy:
    """Tabulate each trained seed's accuracy on the test images."""
    input:
        checkpoints=lambda wildcards: POPULATIONS[wildcards.population].checkpoints,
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
        settings=lambda wildcards: POPULATIONS[wildcards.population].accuracy_params(),
        code=code("tabulate_accuracy.py"),
    script:
        "../scripts/tabulate_accuracy.py"


rule resize_images:
    """Decode and resize a set of stimuli, once for all seeds."""
    input:
        images=file_of(resizing_job),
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
        **sized(lambda wildcards: resizing_job(wildcards).cost),
    params:
        settings=lambda wildcards: resizing_job(wildcards).params,
        code=code("resize_images.py"),
    script:
        "../scripts/resize_images.py"


rule extract_activations:
    """Compute all layers of one seed for a set of stimuli."""
    input:
        images=rules.resize_images.output.images,
        weights=file_of(extraction_job),
        architecture=lambda wildcards: ancient(POPULATIONS[wildcards.population].network.files),
    output:
        activations=layout.ACTIVATIONS,
    log:
        "logs/{dataset}/extract_activations/{population}/{stimulus_set}/{seed}.log",
    wildcard_constraints:
        population=populations_of(network.NetworkSource),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        **sized(lambda wildcards: extraction_job(wildcards).cost),
        gpu=GPUS,
    params:
        settings=lambda wildcards: extraction_job(wildcards).params,
        code=code(
            "extract_activations.py", lambda wildcards: POPULATIONS[wildcards.population].load
        ),
    script:
        "../scripts/extract_activations.py"


rule import_features:
    """Store one seed's precomputed features as its activations."""
    input:
        features=file_of(features_job),
    output:
        activations=layout.ACTIVATIONS,
    log:
        "logs/{dataset}/import_features/{population}/{stimulus_set}/{seed}.log",
    wildcard_constraints:
        population=populations_of(ImportedSource),
        stimulus_set=ImportedSource.ALL_IMAGES,
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda wildcards: features_job(wildcards).cost),
    params:
        settings=lambda wildcards: features_job(wildcards).params,
        kind=lambda wildcards: POPULATIONS[wildcards.population].kind,
        code=code("import_features.py", lambda wildcards: POPULATIONS[wildcards.population].store),
    script:
        "../scripts/import_features.py"
