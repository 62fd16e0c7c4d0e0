# Rank four models and two baselines on macaque V4: snakemake --configfile configs/v4-ranking.yaml
# Recordings: Cowley, Stan, Pillow and Smith (2023). Stimuli: Bashivan, Kar and DiCarlo (2019).

datasets:
  - name: v4
    kind: v4

populations:
  - name: trained
    seeds: [1, 2, 3, 4, 5]
    train: {images: cifar10}
  - name: untrained
    architecture: small-resnet
    pretrained: false
    seeds: [1, 2, 3, 4, 5]
  - name: resnet18
    architecture: timm/resnet18.a1_in1k
  - name: dinov2-small
    architecture: hf/facebook/dinov2-small
  - name: pixels
    architecture: baseline/pixels
  - name: gabor
    architecture: baseline/gabor

bases: [channel, brain_pc, cka, rsa]
