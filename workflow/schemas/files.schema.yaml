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
    description: >-
      The folder or zip of stimuli, or a .npy or HDF5 array of them; without names there, an image
      is named by its row from 0. Not needed if every population brings features.
    type: string
    minLength: 1
  test_images:
    description: >-
      A fixed test set, in place of folds: a file with an image's name on each line, or `repeated`
      for the images that a subject saw more than once. All other images are for training.
    type: string
    minLength: 1
  regions:
    description: Analyse only these regions of the channel table or atlas. Without it, all of them.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
  columns:
    description: The lab's own headers. `null` says that the tables have no such column.
    type: object
    additionalProperties: false
    properties:
      image:
        description: The header of the trial table's images. Without it, `image` or `stim_file`.
        type: string
        minLength: 1
      session:
        description: The header of the trial table's sessions.
        type: [string, "null"]
        minLength: 1
      group:
        description: The header of the trial table's groups.
        type: [string, "null"]
        minLength: 1
      channel:
        description: The header of the channel table's names.
        type: [string, "null"]
        minLength: 1
      region:
        description: The header of the channel table's regions.
        type: [string, "null"]
        minLength: 1
      reliability:
        description: >-
          For responses averaged over repeats, the header of the channel table's reliabilities: the
          correlation between two such averages.
        type: string
        minLength: 1
      onset:
        description: The column of an NWB file's trials that is time 0. Without it, `start_time`.
        type: string
        minLength: 1
      index:
        description: The header of the numbers in `atlas_labels`.
        type: string
        minLength: 1
      name:
        description: The header of the names in `atlas_labels`.
        type: string
        minLength: 1
  window: &window
    description: >-
      For a time axis, the start and the stop in ms of the samples to use, without the stop itself.
      Without a `bin_width`, they are averaged into one bin.
    type: array
    minItems: 2
    maxItems: 2
    items: {type: number}
  bin_width: &bin_width
    description: For a time axis, average the samples in bins of this many ms. A bin's time is its middle.
    type: number
    exclusiveMinimum: 0
  missing_values:
    description: >-
      Numbers that mark a missing response, such as -9999. A 0 masks trials that are 0 throughout,
      and single zeros only in channels that they do not fit.
    type: array
    items: {type: number}
  real_values:
    description: Numbers that were measured, although the check takes them for marks of missing data.
    type: array
    items: {type: number}
  allow_copies:
    description: >-
      Trials, matrices and subjects that agree to within rounding were measured separately. Without
      it, they are refused as copies.
    type: boolean
  zscore:
    description: >-
      Z-score each channel in each session, where the trial table names two or more. Without it,
      they are z-scored, unless that could remove real signal: you are then asked to set it.
    type: boolean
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
      required: [name]
      properties:
        name:
          description: "The subject's name in paths and tables: letters, digits, `_`, `.` and `-`."
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$
        responses:
          description: >-
            The responses, as .npy, .npz, .mat, HDF5, netCDF, CSV, TSV, .xlsx, 4-D NIfTI, CIFTI, GIfTI,
            MNE Epochs or NWB. NaN marks a missing value.
          type: string
          minLength: 1
        images:
          description: The subject's own stimuli, in place of the dataset's `images`.
          type: string
          minLength: 1
        rdms:
          description: >-
            In place of `responses`, for `bases: [rsa]`: one or several files of dissimilarity
            matrices, a matrix for each session or repeat. As .npy, .npz, .mat, HDF5 or text;
            square or condensed. `image_table`, `image_order` or the file's own labels name the images.
          type: [string, array]
          minLength: 1
          minItems: 1
          uniqueItems: true
          items: {type: string, minLength: 1}
        rdm_values:
          description: >-
            What the cells of `rdms` are. Similarities are subtracted from the greatest. Without it,
            they are dissimilarities, and the run asks if they do not behave as such.
          enum: [dissimilarities, similarities]
        variable:
          description: >-
            The array to read, where a .npz, .mat or HDF5 file holds several; `data/rates` for one
            inside a group or struct. For NWB, the table of intervals to use in place of `trials`.
          type: string
          minLength: 1
        channel_columns:
          description: >-
            For responses as text, the headers of the channels; `*` stands for anything. Needed where
            another column of numbers could be taken for one.
          type: array
          minItems: 1
          items: {type: string}
        axes:
          description: >-
            The array's axes, in the order that NumPy, or MATLAB for a .mat file, shows them:
            `channels` with `trials`, or with `images` and perhaps `repeats`, and any `time`.
            Without it the array is trials x channels, and must not be square. Maps and `rdms` need
            it only for `time`.
          type: array
          minItems: 2
          maxItems: 4
          items:
            enum: [trials, channels, images, repeats, time, pairs]
        times:
          description: >-
            The times of the axis `time` in ms: a list, or the first and the step, as in
            `{start: -100, step: 20}`.
          type: [array, object]
          items: {type: number}
          additionalProperties: false
          required: [start, step]
          properties:
            start:
              description: The first sample's time.
              type: number
            step:
              description: The time from one sample to the next.
              type: number
              exclusiveMinimum: 0
        window: *window
        bin_width: *bin_width
        trials:
          description: >-
            A table with a row for each trial. Columns: `image`; optionally `session`, and `group`
            for images that must stay in one fold. MNE and NWB files have their own.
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
            `images`, sorted by name. Refused where programs would sort the names differently. If
            `images` is one array, the order is that of its rows.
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
          description: For NIfTI, CIFTI or GIfTI responses, a map in the same space that is non-zero where they are used.
          type: string
          minLength: 1
        atlas:
          description: >-
            For NIfTI, CIFTI or GIfTI responses, a map of whole numbers in the same space. Each
            positive number is a region.
          type: string
          minLength: 1
        atlas_labels:
          description: >-
            A table that names the atlas's regions, with columns `index` and `name`. Numbers with
            one name form one region, and numbers that it lacks are left out.
          type: string
          minLength: 1
