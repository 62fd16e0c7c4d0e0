$schema: https://json-schema.org/draft/2020-12/schema
title: Population
type: object
additionalProperties: false
required: [name]
properties:
  name:
    description: >-
      The population's name in paths, tables and figures: letters, digits, `_`, `.` and `-`.
    type: string
    pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$
  architecture:
    description: >-
      `FILE.py:NAME` for a class or function of yours, `torchvision/NAME`, `timm/NAME`,
      `hf/OWNER/NAME` or `hf/OWNER/NAME@COMMIT` for a Hugging Face model, `baseline/pixels`,
      `baseline/gabor`, `baseline/other-subjects`, `zoo/tiny-imagenet-resnet18`,
      `zoo/cifar10-resnet18`, `zoo/cifar100-resnet18` or `small-resnet`. A bare name is looked up in
      torchvision, then in timm. Left out with `train` and `features`.
    type: string
    minLength: 1
  architecture_files:
    description: >-
      Further files or patterns whose edits compute the activations again, such as
      `../lab/**/*.py`. Needed only for those that the architecture's source does not name.
    type: array
    minItems: 1
    items: {type: string, minLength: 1}
  arguments:
    description: Keyword arguments for the architecture, such as `num_classes`.
    type: object
  checkpoints:
    description: >-
      One file for each seed, as a pattern such as `seeds/seed*.pt`, or a list of patterns or files.
    type: [string, array]
    minLength: 1
    minItems: 1
    items: {type: string, minLength: 1}
  checkpoint_prefix:
    description: >-
      For checkpoints that hold more than the network, where it lies: its entry, such as
      `state_dict_ema`, the start of its tensors' names, such as `student.`, or both. A prefix that
      all tensors share needs no setting.
    type: string
    minLength: 1
  pretrained:
    description: >-
      Without `checkpoints`, a published architecture gets its published weights, and a function of
      yours must load its own.
      Give the name of other weights, such as `IMAGENET1K_V1`, or false for untrained seeds.
    type: [boolean, string]
    pattern: ^[A-Za-z0-9_]+$
  zoo:
    description: Where the weights of a `zoo/` architecture come from.
    type: object
    additionalProperties: false
    properties:
      source:
        description: >-
          The URL of the zoo's zip or tar, a local copy of it, or the unpacked folder. The Tiny-ImageNet
          zoo comes from Zenodo by default.
        type: string
        minLength: 1
      sha256:
        description: The checksum that a downloaded archive must have.
        type: string
        pattern: ^[0-9a-f]{64}$
      epoch:
        description: The epoch to load; by default the zoo's last.
        type: integer
        minimum: 0
  train:
    description: Train a small ResNet for each seed.
    type: object
    additionalProperties: false
    properties:
      images:
        description: >-
          `cifar10` to download the official set, a local `cifar-10-python.tar.gz`, or a folder or
          zip with a subfolder for each class, which may be inside train/ and test/.
        type: string
        minLength: 1
        default: cifar10
      widths:
        description: The channels of the stem, then of each stage. A stage halves the resolution.
        type: array
        minItems: 2
        maxItems: 7
        items: {type: integer, minimum: 1, maximum: 2048}
        default: [16, 32, 64]
      blocks:
        description: Residual blocks in each stage.
        type: integer
        minimum: 1
        maximum: 50
        default: 1
      epochs:
        description: Passes over the training images.
        type: integer
        minimum: 1
        maximum: 1000
        default: 2
      batch_size:
        description: Images in each step.
        type: integer
        minimum: 2
        maximum: 8192
        default: 128
      learning_rate:
        description: The peak of the one-cycle schedule.
        type: number
        exclusiveMinimum: 0
        default: 0.1
      weight_decay:
        description: The L2 penalty of SGD.
        type: number
        minimum: 0
        default: 0.0005
      flip:
        description: Mirror half of the training images. Turn it off if that changes their class.
        type: boolean
        default: true
  seeds:
    description: >-
      The seeds to train, to initialise or to take from the zoo. By default 1 to 5, and 1, 6, ..., 96
      from a zoo.
    type: array
    minItems: 1
    maxItems: 1000
    uniqueItems: true
    items: {type: integer, minimum: 0, maximum: 4294967295}
  features:
    description: >-
      Precomputed features in place of a network: one .npz for each seed, as a pattern or a list. It
      holds `image` (file names, or nsdId for NSD) and an images x units array for each layer.
    type: [string, array]
    minLength: 1
    minItems: 1
    items: {type: string, minLength: 1}
  layers:
    description: >-
      The modules to record, as `integrated-reliability layers` lists them; `NAME@2` is the second
      call of a reused module, and `NAME:0` or `NAME:KEY` one of several arrays that it returns. By
      default up to eight main blocks, the authors' nine for a zoo, and all arrays for `features`.
    type: array
    minItems: 1
    maxItems: 500
    uniqueItems: true
    items: {type: string, minLength: 1}
  joint:
    description: >-
      Also fit all layers at once, each scaled to the same total variance, as the layer `joint`.
      A single layer gets none.
    type: boolean
  pooling:
    description: How a layer's map is reduced to units.
    type: object
    additionalProperties: false
    properties:
      kind:
        description: By default `mean`, and `max` for a zoo. `none` keeps every position.
        enum: [mean, max, none]
      grid:
        description: >-
          Pool each channel to a grid x grid map. A smaller map stays as it is. By default each
          layer gets the finest grid that leaves it at most 32,768 units, and a zoo gets 1.
        type: integer
        minimum: 1
        maximum: 64
      tokens:
        description: In a transformer's layers, pool the patch tokens as a map, or take the class token.
        enum: [patches, class]
        default: patches
      channel_axis:
        description: Whether channels come before or after positions, where the shape does not tell.
        enum: [first, last]
  preprocess:
    description: >-
      How a picture becomes the network's input. A named architecture brings its own size, mean, std
      and interpolation. One of yours needs the first three, and so do `checkpoints` of a library's
      architecture.
    type: object
    additionalProperties: false
    properties:
      size:
        description: The side of the square input, in pixels.
        type: integer
        minimum: 1
        maximum: 2048
      mean:
        description: Subtracted from red, green and blue, on a scale of 0 to 1. One value serves all.
        type: array
        minItems: 1
        maxItems: 3
        items: {type: number, minimum: 0, maximum: 1}
      std:
        description: Divides each channel after that, on the same scale.
        type: array
        minItems: 1
        maxItems: 3
        items: {type: number, exclusiveMinimum: 0, maximum: 1}
      greyscale:
        description: Give the network one channel of luminance.
        type: boolean
        default: false
      crop:
        description: >-
          Keep only a central square, whose side is this share of the shorter side; or `own` for the
          crop that a torchvision, timm or Hugging Face model is evaluated with. By default nothing is cropped.
        anyOf:
          - {type: number, exclusiveMinimum: 0, maximum: 1}
          - {const: own}
      fit:
        description: How a picture that is not square fills the input.
        enum: [stretch, pad]
        default: stretch
      interpolation:
        description: The resizing filter; by default the model's own, or else bilinear.
        enum: [nearest, bilinear, bicubic, lanczos]
      background:
        description: Red, green and blue (0 to 255) behind transparent pixels and in padding.
        type: array
        minItems: 3
        maxItems: 3
        items: {type: integer, minimum: 0, maximum: 255}
        default: [128, 128, 128]
  allow_copies:
    description: >-
      Seeds that agree to within rounding were trained separately. Without it, they are refused as
      copies.
    type: boolean
    default: false
  allow_shared_noise:
    description: >-
      For `baseline/other-subjects`, go on although subjects' noise agrees, as under one order of
      trials. Its scores are then too high.
    type: boolean
  synthetic:
    description: Label this population's results as synthetic.
    type: boolean
    default: false
