$schema: https://json-schema.org/draft/2020-12/schema
title: "Dataset of kind `files`"
type: object
additionalProperties: false
required: [name, kind, subjects]
properties:
  name:
    description: The dataset's folder under results/.
    type: string
  kind:
    description: "`files`: a lab's own recordings."
    const: files
  images:
    description: The folder or zip of stimuli. Not needed if every population brings features.
    type: string
    minLength: 1
  regions:
    description: Analyse only these regions of the channel table or atlas. Without it, all of them.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
  zscore:
    description: >-
      Z-score each channel in each session, where the trial table names two or more. Otherwise
      differences between sessions stay in the responses.
    type: boolean
    default: true
  synthetic:
    description: The responses are simulated. Figures and the report then say so.
    type: boolean
    default: false
  subjects:
    description: The recordings, an entry for each subject.
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [name, responses]
      properties:
        name:
          description: "The subject's name in paths and tables: letters, digits, `_`, `.` and `-`."
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$
        responses:
          description: >-
            The responses, as .npy, .npz, .mat, HDF5, CSV, TSV or 4-D NIfTI. NaN marks a missing
            value.
          type: string
          minLength: 1
        variable:
          description: >-
            The array to read, where a .npz, .mat or HDF5 file holds several; `data/rates` for one
            inside a group or struct.
          type: string
          minLength: 1
        axes:
          description: >-
            The array's axes, in the order that NumPy, or MATLAB for a .mat file, shows them:
            `channels` with `trials`, or with `images` and perhaps `repeats`. Without it the array
            is trials x channels, and must not be square.
          type: array
          minItems: 2
          maxItems: 3
          uniqueItems: true
          items:
            enum: [trials, channels, images, repeats]
        trials:
          description: >-
            A table with a row for each trial. Columns: `image`; optionally `session`, and `group`
            for images that must stay in one fold.
          type: string
          minLength: 1
        image_table:
          description: >-
            In place of `trials`, for an array with an `images` axis: a table with the same columns
            and a row for each image.
          type: string
          minLength: 1
        image_order:
          description: >-
            In place of `image_table`: `sorted` declares that the `images` axis holds every file of
            `images`, sorted by name. Refused where programs would sort the names differently.
          enum: [sorted]
        channels:
          description: A table with a row for each channel, and a `channel` or `region` column, or both.
          type: string
          minLength: 1
        region:
          description: The region's name, where no channel table or atlas gives regions. Without it, `all`.
          type: string
          minLength: 1
        mask:
          description: For NIfTI responses, a volume on the same grid that is non-zero at the voxels to use.
          type: string
          minLength: 1
        atlas:
          description: >-
            For NIfTI responses, a volume of whole numbers on the same grid. Each positive number
            is a region.
          type: string
          minLength: 1
        atlas_labels:
          description: >-
            A table that names the atlas's regions, with columns `index` and `name`. Numbers with
            one name form one region, and numbers that it lacks are left out.
          type: string
          minLength: 1
