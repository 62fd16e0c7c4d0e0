# Figure 1d of the paper: NSD against 20 seeds of ResNet-18. This run has not been made on the real
# NSD or the real zoo; docs/nsd.md says what it needs and what was tested.
#
# stated:   the paper says so.
# inferred: the paper is silent. The choice follows the same authors' code for these data and this
#           zoo (github.com/zche377/universal_dimensions), or is this project's, as noted.

datasets:
  - name: nsd
    kind: nsd                           # stated
    accept_terms: false                 # Set to true after https://forms.gle/xue2bCdM9LaFNMeb7
    # source: /data/nsd                 # A local copy or a mirror, in place of the public bucket.
    subjects: [1, 2, 3, 4, 5, 6, 7, 8]  # inferred: the authors' code
    regions: [nsdgeneral]               # inferred: the authors' code; the paper says "visual cortex"
    space: func1pt8mm                   # inferred: the authors' code
    betas: betas_fithrf_GLMdenoise_RR   # inferred: the authors' code
    zscore: true                        # inferred: the authors' code
    # inferred, this project's: all released sessions (their code leaves out the last three), and
    # fitting on each subject's own images with the shared ones as the test set (their code
    # cross-validates within the shared ones).

populations:
  - name: resnet18
    architecture: zoo/tiny-imagenet-resnet18  # stated: ResNet seeds of Schürholt et al. (2022)
                                              # inferred: which of their zoos, from the authors' code
    # zoo: {source: /data/tiny-imagenet_resnet18_subset.zip}  # If Zenodo fails: a local copy.
    # inferred, down to the crop: the authors' code
    seeds: &seeds [1, 6, 11, 16, 21, 26, 31, 36, 41, 46, 51, 56, 61, 66, 71, 76, 81, 86, 91, 96]
    layers: &layers                     # @1 is the ReLU in the middle of a block.
      - relu
      - layer1.0.relu@1
      - layer1.1.relu@1
      - layer2.0.relu@1
      - layer2.1.relu@1
      - layer3.0.relu@1
      - layer3.1.relu@1
      - layer4.0.relu@1
      - layer4.1.relu@1
    pooling: &pooling {kind: max, grid: 1}
    preprocess: &preprocess {crop: 0.527}  # The central 224 of 425 pixels, then resized to 64.

  # inferred: the authors' code has untrained seeds as a control. Theirs are stock torchvision
  # ResNet-18s; these keep the zoo's architecture and initialisation, so that only training differs.
  - name: untrained
    architecture: zoo/tiny-imagenet-resnet18
    pretrained: false
    seeds: *seeds
    layers: *layers
    pooling: *pooling
    preprocess: *preprocess

# stated: scores for each principal component. inferred: the authors' code decodes the networks'
# components from voxels, which is `model_pc`; the other two bases are this project's.
bases: [channel, brain_pc, model_pc]

# inferred, this project's: the paper gives no statistics for its real data.
analysis:
  components: 512                       # All that the widest layer has, as in the authors' code.
  reference_seeds: 3
  control: true
verdicts:
  margin: 0.9
  false_discovery_rate: 0.05
