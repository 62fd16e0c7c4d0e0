$schema: https://json-schema.org/draft/2020-12/schema
title: Dataset of kind demo
type: object
additionalProperties: false
required: [name, kind]
properties:
  name:
    description: >-
      The dataset's folder under results/. A population can train on its labelled images,
      results/NAME/synthetic/training-images.zip, and the first that does lends the brain its recipe.
    type: string
  kind:
    description: >-
      Generated pictures and a synthetic brain in NSD's layout. Its true similarity to the networks
      is 1 in the region `fully_explained`, and 0.6 in `partly_missed`.
    const: demo
  subjects:
    description: The subjects to analyse. The third stops one session early.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 1, maximum: 3}
    default: [1, 2, 3]
  own_images:
    description: Images that only one subject sees, three times each.
    type: integer
    minimum: 20
    maximum: 20000
    default: 1000
  shared_images:
    description: Images that all subjects see, three times each. They are the test set.
    type: integer
    minimum: 20
    maximum: 5000
    default: 300
  sessions:
    description: Scan sessions that the trials are divided into.
    type: integer
    minimum: 2
    maximum: 40
    default: 5
  voxels:
    description: Voxels in each region of each subject.
    type: integer
    minimum: 10
    maximum: 5000
    default: 300
  training_images:
    description: Labelled images for training. A tenth as many are added to measure accuracy.
    type: integer
    minimum: 64
    maximum: 200000
    default: 4000
  teachers:
    description: >-
      Networks, with seeds of their own, whose common part is the brain's signal. With fewer, more
      of their private variation stays in it, and the true similarity falls a little.
    type: integer
    minimum: 2
    maximum: 20
    default: 5
  seed:
    description: Seeds the pictures, the order of the trials and the brain.
    type: integer
    minimum: 0
    default: 0
