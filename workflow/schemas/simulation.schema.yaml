$schema: https://json-schema.org/draft/2020-12/schema
title: simulation
type: object
additionalProperties: false
properties:
  seed:
    description: Seeds the simulated arrays.
    type: integer
    minimum: 0
    default: 0
  stimuli:
    description: Stimuli in each simulated array.
    type: integer
    minimum: 20
    maximum: 20000
    default: 2000
  dimensions:
    description: Principal components in each condition.
    type: integer
    minimum: 2
    maximum: 1000
    default: 100
  models:
    description: Instances of the model, as from different seeds.
    type: integer
    minimum: 2
    maximum: 50
    default: 5
  brains:
    description: Instances of the brain, as from different trials.
    type: integer
    minimum: 2
    maximum: 50
    default: 5
  model_exponent:
    description: The variance of the model's PC k falls as k to the minus this.
    type: number
    minimum: 0
    maximum: 4
    default: 1
  brain_exponent:
    description: The variance of the brain's PC k falls as k to the minus this.
    type: number
    minimum: 0
    maximum: 4
    default: 1.5
  similarities:
    description: Panel b's levels of true similarity.
    type: array
    minItems: 1
    maxItems: 8
    uniqueItems: true
    items: {type: number, minimum: 0, maximum: 1}
    default: [0.25, 0.5, 0.75]
  reliability_range:
    description: The two ends of the range from which panel b draws r_xx and r_yy, uniformly.
    type: array
    minItems: 2
    maxItems: 2
    items: {type: number, minimum: 0, maximum: 1}
    default: [0.02, 0.98]
  reliability_ranges:
    description: Panel c's distributions of r_xx and r_yy, each uniform between two ends.
    type: array
    minItems: 1
    maxItems: 8
    uniqueItems: true
    items:
      type: array
      minItems: 2
      maxItems: 2
      items: {type: number, minimum: 0, maximum: 1}
    default: [[0.05, 0.35], [0.3, 0.65], [0.6, 0.95]]
  similarity_decay:
    description: In panel d, the true similarity of PC k is exp(-k / this).
    type: number
    exclusiveMinimum: 0
    default: 30
  reliability_decay:
    description: In panel d, r_xx and r_yy of PC k are exp(-k / this).
    type: number
    exclusiveMinimum: 0
    default: 40
