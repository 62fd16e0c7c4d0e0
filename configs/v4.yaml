# Macaque V4 recordings against five small ResNets, trained here on CIFAR-10:
#   snakemake --configfile configs/v4.yaml -c2
# Recordings: Cowley, Stan, Pillow and Smith (2023). Stimuli: Bashivan, Kar and DiCarlo (2019).

datasets:
  - name: v4
    kind: v4
    # Two files (4.4 MB) are downloaded. To use local copies, name the folder that holds
    # images_210325.zip and responses_210325.npy. Their checksums are verified either way.
    # source: /data/v4

populations:
  - name: resnet
    seeds: [1, 2, 3, 4, 5]
    train:
      # The official set is downloaded. To use a local copy, name cifar-10-python.tar.gz, or a
      # folder with train/<class>/ and test/<class>/.
      images: cifar10
      widths: [16, 32, 64]
      blocks: 1
      epochs: 2
    layers: [stem, stage1, stage2]
    pooling: {kind: mean, grid: 3}
