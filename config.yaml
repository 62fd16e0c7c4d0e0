# The offline demo. All of it is synthetic; configs/ has runs on real recordings.

datasets:
  # A brain in NSD's layout. Networks can explain one region fully, and the other in part (r = 0.6).
  - name: demo
    kind: demo
    # Fewer than by default, to be quick.
    sessions: 4
    training_images: 2000

populations:
  # Small ResNets that differ only in their seed, trained on generated pictures of shapes.
  - name: small-resnet
    synthetic: true
    seeds: [1, 2, 3]  # Few, to be quick. With under five, the intervals of r_xx are too narrow.
    train:
      images: results/demo/synthetic/training-images.zip
      widths: [8, 16, 32]
      epochs: 4
      batch_size: 64
    layers: [stage1, stage2]
    pooling: {grid: 1}  # Quick, and enough: the demo's brain has no local receptive fields.
