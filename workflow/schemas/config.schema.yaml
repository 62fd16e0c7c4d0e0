$schema: https://json-schema.org/draft/2020-12/schema
title: Top level
type: object
additionalProperties: false
required: [datasets, populations]
properties:
  datasets:
    description: The recordings. Each dataset is compared with each population.
    type: array
    minItems: 1
    items:
      type: object
      required: [name, kind]
      properties:
        name:
          description: >-
            The dataset's folder under results/: letters, digits, `_`, `.` and `-`. The names
            networks, published, simulation and validation are taken.
          type: string
          pattern: ^(?!(networks|published|simulation|validation)$)[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$
        kind:
          description: Where the recordings come from. Each kind has its own keys.
          enum: [files, nsd, v4, human_it, demo]
        twins:
          description: >-
            Whether near twins, such as frames of one clip, stay in one fold. By default those in
            the image files do, a fixed test set stays as given, and the run asks where it cannot
            tell.
          enum: [together, apart]
        drift:
          description: >-
            `remove` takes what neighbouring trials share out of r_yy. Set it only if the order was
            random and responses do not overlap. By default the intervals span it.
          enum: [remove]
  populations:
    description: Sets of networks that differ only in their seed.
    type: array
    minItems: 1
    items:
      type: object
  bases:
    description: >-
      The dimensions along which models and brains are compared. The first that tests the model is
      the ranking's primary comparison.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [channel, brain_pc, model_pc, cka, rsa]
    default: [channel, brain_pc, model_pc]
  downloads:
    description: The folder for downloads. A lab can share it between projects.
    type: string
    minLength: 1
    default: resources
  device:
    description: Where networks are trained and run, such as `cpu`, `cuda` or `cuda:1`.
    type: string
    pattern: ^(cpu|mps|cuda(:\d+)?)$
    default: cpu
  analysis:
    description: How models and brains are aligned and scored.
    type: object
    additionalProperties: false
    default: {}
    properties:
      seed:
        description: Seeds the folds. It is no network's seed.
        type: integer
        minimum: 0
        default: 0
      folds:
        description: Folds over images, for datasets that have no test set of their own.
        type: integer
        minimum: 2
        maximum: 20
        default: 5
      components:
        description: Principal components to score in `brain_pc` and `model_pc`, at most.
        type: integer
        minimum: 1
        maximum: 4096
        default: 100
      reference_seeds:
        description: Seeds that take a turn as the reference in `model_pc`, at most.
        type: integer
        minimum: 1
        default: 3
      control:
        description: >-
          Measure the asymptotes and the control. Without them `channel` and `brain_pc` get no
          verdict.
        type: boolean
        default: true
      least_readout_exponent:
        description: >-
          In a wide layer, readouts whiter than this exponent are ruled out. 0 rules out none. A
          higher value narrows the asymptote's interval, by an assumption that you must then report.
        type: number
        minimum: 0
        maximum: 1
        default: 0
      rsa_distance:
        description: The distance between two images' response patterns in `rsa`.
        enum: [correlation, euclidean, squared_euclidean, cosine]
        default: correlation
      rsa_comparison:
        description: How `rsa` correlates two matrices of distances.
        enum: [pearson, spearman]
        default: pearson
  verdicts:
    description: How scores become verdicts.
    type: object
    additionalProperties: false
    default: {}
    properties:
      margin:
        description: The asymptote that counts as close enough to a right model's, which is 1.
        type: number
        exclusiveMinimum: 0
        maximum: 1
        default: 0.9
      false_discovery_rate:
        description: The expected share of false calls among the verdicts of one kind.
        type: number
        exclusiveMinimum: 0
        maximum: 0.5
        default: 0.05
      summary_window:
        description: >-
          With a time axis, the start and the stop in ms of the bins that the ranking and the
          headline average, without the stop itself. By default, all bins from 0 ms on. Choose it
          before you see the scores.
        type: array
        minItems: 2
        maxItems: 2
        items: {type: number}
  planner:
    description: The experiments that plan.tsv forecasts, beside the present one.
    type: object
    additionalProperties: false
    default: {}
    properties:
      seeds:
        description: Numbers of seeds to average.
        type: array
        minItems: 1
        items: {type: integer, minimum: 1}
        default: [1, 2, 5, 10, 20]
      trials:
        description: Numbers of trials of each image to average.
        type: array
        minItems: 1
        items: {type: integer, minimum: 1}
        default: [1, 2, 3, 6, 10, 20]
      image_multiples:
        description: Multiples of the present number of images, with the present seeds and trials.
        type: array
        items: {type: number, exclusiveMinimum: 0}
        default: [2, 4, 8]
  figures:
    description: The look of the figures.
    type: object
    default: {}
  simulation:
    description: The simulations of the paper's Figure 1.
    type: object
    default: {}
