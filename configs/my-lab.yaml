# An example for a lab's own recordings. Copy it into your project's folder, edit it, and run
#   snakemake -s REPO/Snakefile -d DIR --configfile DIR/my-lab.yaml -c2
# Relative paths start at DIR. docs/your-data.md describes every format.

datasets:
  - name: mylab
    kind: files
    images: stimuli/              # a folder or zip; not needed if every population brings features
    # regions: [V4]               # analyse only these
    # columns: {image: stim, session: day}
    # missing_values: [-9999]     # numbers that mark a missing response
    # zscore: false               # by default, sessions named in a trial table are z-scored
    subjects:
      - name: m1
        responses: m1.npy         # trials x channels
        trials: m1.csv            # a row for each trial: image; optionally session and group
        # channels: m1_units.csv  # a row for each channel: channel, region

      # An array with named axes, and NaN where a repeat is missing:
      # - name: m2
      #   responses: m2.mat
      #   variable: rates
      #   axes: [channels, images, repeats]
      #   image_table: m2_images.csv

      # Single-trial betas:
      # - name: s1
      #   responses: s1_betas.nii.gz
      #   trials: s1_trials.tsv
      #   atlas: s1_regions.nii.gz
      #   atlas_labels: regions.tsv

populations:                      # networks that differ only in their seed
  - name: labnet
    architecture: labnet.py:LabNet
    checkpoints: seeds/seed*.pt
    layers: [stage2]
    pooling: {kind: mean, grid: 3}
    preprocess: {size: 32, mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}

  # Or features that you computed yourself:
  # - name: precomputed
  #   features: features/seed*.npz
