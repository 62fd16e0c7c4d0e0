include: "networks_inputs.smk"


rule download_cifar10:
    """Download the official CIFAR-10 archive, and verify its checksum."""
    output:
        archive=update(os.path.join(DOWNLOADS, network_plan.CIFAR10)),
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
            lambda wildcards: network_plan.CIFAR10_DOWNLOAD,
        ),
    shell:
        "{params.program:q} {output.archive:q} --log {log:q}"


rule download_zoo:
    """Download a model zoo's zip or tar."""
    output:
        archive=update(os.path.join(DOWNLOADS, network_plan.ZOO_ARCHIVE)),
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
        program=untracked_program(
            "download_file.py",
            lambda wildcards: network_plan.zoo_download(POPULATIONS.values(), wildcards.source),
        ),
    shell:
        "{params.program:q} {output.archive:q} --log {log:q}"


rule download_weights:
    """Download the weights of a torchvision or timm model."""
    output:
        weights=update(os.path.join(DOWNLOADS, network_plan.PRETRAINED)),
    log:
        "logs/networks/download_weights/{model}/{weights}.log",
    wildcard_constraints:
        model=network_plan.PUBLISHED_NAME,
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
        images=lambda wildcards: source_as_input(training_source(wildcards)),
    output:
        images=network_plan.TRAINING_IMAGES,
    log:
        "logs/networks/{population}/store_training_images.log",
    wildcard_constraints:
        population=populations_with("train"),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: training_images_cost(wildcards).mem_mb),
        runtime=growing(lambda wildcards: training_images_cost(wildcards).runtime),
    params:
        settings=lambda wildcards: network_jobs.training_images(
            POPULATIONS[wildcards.population], DOWNLOADS
        ),
        code=code("store_training_images.py"),
    script:
        "../scripts/store_training_images.py"


rule train_network:
    """Train one seed, on one thread so that its weights do not depend on the cores."""
    input:
        images=rules.store_training_images.output.images,
    output:
        checkpoint=network_plan.CHECKPOINT,
    log:
        "logs/networks/{population}/train_network/{seed}.log",
    wildcard_constraints:
        population=populations_with("train"),
        seed=r"seed\d+",
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: training_cost(wildcards).mem_mb),
        runtime=growing(lambda wildcards: training_cost(wildcards).runtime),
        gpu=GPUS,
    params:
        settings=lambda wildcards: network_jobs.training(
            POPULATIONS[wildcards.population], wildcards.seed, SETTINGS["device"]
        ),
        code=code("train_network.py"),
    script:
        "../scripts/train_network.py"


rule tabulate_accuracy:
    """Tabulate each trained seed's accuracy on the test images."""
    input:
        checkpoints=lambda wildcards: expand(
            network_plan.CHECKPOINT,
            population=wildcards.population,
            seed=network_plan.seeds(POPULATIONS[wildcards.population]),
        ),
    output:
        table=network_plan.ACCURACY,
    log:
        "logs/networks/{population}/tabulate_accuracy.log",
    wildcard_constraints:
        population=populations_with("train"),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        settings=lambda wildcards: network_jobs.accuracy(POPULATIONS[wildcards.population]),
        code=code("tabulate_accuracy.py"),
    script:
        "../scripts/tabulate_accuracy.py"


rule resize_images:
    """Decode and resize a set of stimuli, once for all seeds."""
    input:
        images=lambda wildcards: source_as_input(stimulus_source(wildcards)),
    output:
        images=network_plan.RESIZED,
    log:
        "logs/{dataset}/resize_images/{population}/{stimulus_set}.log",
    wildcard_constraints:
        population=populations_with("features", present=False),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: resizing_cost(wildcards).mem_mb),
        runtime=growing(lambda wildcards: resizing_cost(wildcards).runtime),
    params:
        settings=lambda wildcards: network_jobs.resizing(
            POPULATIONS[wildcards.population], stimulus_source(wildcards)
        ),
        code=code("resize_images.py"),
    script:
        "../scripts/resize_images.py"


rule extract_activations:
    """Compute all layers of one seed for a set of stimuli."""
    input:
        images=rules.resize_images.output.images,
        weights=lambda wildcards: source_as_input(weights_source(wildcards)),
        architecture=lambda wildcards: ancient(
            network_jobs.architecture_files(POPULATIONS[wildcards.population])
        ),
    output:
        activations=layout.ACTIVATIONS,
    log:
        "logs/{dataset}/extract_activations/{population}/{stimulus_set}/{seed}.log",
    wildcard_constraints:
        population=populations_with("features", present=False),
    conda:
        "../../envs/networks.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: extraction_cost(wildcards).mem_mb),
        runtime=growing(lambda wildcards: extraction_cost(wildcards).runtime),
        gpu=GPUS,
    params:
        settings=lambda wildcards: network_jobs.extraction(
            POPULATIONS[wildcards.population],
            wildcards.seed,
            DOWNLOADS,
            SETTINGS["device"],
        ),
        code=code("extract_activations.py"),
    script:
        "../scripts/extract_activations.py"


rule import_features:
    """Store one seed's precomputed features as its activations."""
    input:
        features=lambda wildcards: source_as_input(weights_source(wildcards)),
    output:
        activations=layout.ACTIVATIONS,
    log:
        "logs/{dataset}/import_features/{population}/{stimulus_set}/{seed}.log",
    wildcard_constraints:
        population=populations_with("features"),
        stimulus_set=network_plan.ALL_IMAGES,
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(lambda wildcards: feature_import_cost(wildcards).mem_mb),
        runtime=growing(lambda wildcards: feature_import_cost(wildcards).runtime),
    params:
        settings=lambda wildcards: network_jobs.feature_import(
            POPULATIONS[wildcards.population], wildcards.seed
        ),
        code=code("import_features.py"),
    script:
        "../scripts/import_features.py"
