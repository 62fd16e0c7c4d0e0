$schema: https://json-schema.org/draft/2020-12/schema
title: Dataset of kind nsd
type: object
additionalProperties: false
required: [name, kind]
properties:
  name:
    description: The dataset's folder under results/.
    type: string
  kind:
    description: The Natural Scenes Dataset.
    const: nsd
  source:
    description: >-
      The base URL of a mirror, or a local copy: the folder that holds nsddata, nsddata_betas and
      nsddata_stimuli. Nothing is written there. By default, the public bucket.
    type: string
    minLength: 1
    default: https://natural-scenes-dataset.s3.amazonaws.com
  accept_terms:
    description: >-
      Set this once you have accepted NSD's terms and filled in its Data Access Agreement at
      https://forms.gle/xue2bCdM9LaFNMeb7 . Until then nothing is fetched.
    type: boolean
    default: false
  subjects:
    description: Subjects by number, from 1 to 8, or as `subj01`.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      description: A subject is a number from 1 to 8, or a name from subj01 to subj08.
      type: [integer, string]
      minimum: 1
      maximum: 8
      pattern: ^subj0[1-8]$
    default: [1, 2, 3, 4, 5, 6, 7, 8]
  sessions:
    description: >-
      Use only the first n sessions, at most: one number for all, or a number for some subjects, as
      in `{subj01: 37}`. By default, all that were released.
    type: [integer, object]
    minimum: 1
    maximum: 40
    propertyNames:
      description: A subject is a number from 1 to 8, or a name from subj01 to subj08.
      pattern: ^(subj0)?[1-8]$
    additionalProperties: {type: integer, minimum: 1, maximum: 40}
  regions:
    description: >-
      Regions to analyse, each over both hemispheres: a whole atlas (`nsdgeneral`, `streams`,
      `floc-faces`), a well-known label (`V1`, `hV4`, `ventral`, `FFA`), or `ATLAS.LABEL`.
    type: array
    minItems: 1
    maxItems: 400
    uniqueItems: true
    items:
      description: A region's name has letters, digits, `_`, `.`, `+` and `-`.
      type: string
      pattern: ^[A-Za-z0-9][A-Za-z0-9_.+-]{0,79}$
    default: [nsdgeneral]
  space:
    description: Volumes of 1.8 mm or 1 mm, or the fsaverage surface.
    enum: [func1pt8mm, func1mm, fsaverage]
    default: func1pt8mm
  betas:
    description: The version of the single-trial betas, which NSD also calls b1, b2 and b3.
    enum: [betas_assumehrf, betas_fithrf, betas_fithrf_GLMdenoise_RR]
    default: betas_fithrf_GLMdenoise_RR
  zscore:
    description: >-
      Z-score each voxel in each session. Otherwise responses are in percent signal change, and
      differences between sessions count as noise.
    type: boolean
    default: true
  synthetic:
    description: Set this for a mock in NSD's layout, so that its results are labelled synthetic.
    type: boolean
    default: false
