$schema: https://json-schema.org/draft/2020-12/schema
title: "Dataset of kind `v4`"
type: object
additionalProperties: false
required: [name, kind]
properties:
  name:
    description: The dataset's folder under results/.
    type: string
  kind:
    description: >-
      `v4`: spike counts of 50 macaque V4 units to 640 images, from Cowley, Stan, Pillow and Smith
      (2023).
    const: v4
  source:
    description: >-
      A folder that holds images_210325.zip and responses_210325.npy, side by side or in the
      authors' subfolders; or a base URL with those subfolders. Checksums are verified either way.
    type: string
    minLength: 1
    default: https://raw.githubusercontent.com/cowleygroup/V4_compact_models/f4552ad9d34a466ebc66658f72a08a8e5038f1cf/data_V4_responses
