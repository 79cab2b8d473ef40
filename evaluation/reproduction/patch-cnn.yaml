title: Patch shuffling
model: patch-cnn
model_settings:
  # The paper's.
  size: 224
  epochs: 200
  patience: 0
  # It leaves these open.
  optimizer: adam
  learning_rate: 0.001
  weight_decay: 0
  schedule: constant
  warmup: 0
  batch_size: 32
protocol: {grouped: false, epoch: last}
experiments:
  - name: original
    title: Trained on original images
    rows:
      - {name: tested on original, settings: {augment: "none"}, test: original, claim: 76.0}
      - {name: tested on 4×4 shuffled, settings: {augment: "none"}, test: 4×4 shuffled, claim: 35.6}
      - {name: tested on 32×32 shuffled, settings: {augment: "none"}, test: 32×32 shuffled, claim: 42.8}
      - {name: tested on flipped, settings: {augment: "none"}, test: flipped, claim: 61.6}
      - {name: tested on scaled, settings: {augment: "none"}, test: scaled, claim: 73.2}
  - name: augmented
    title: Trained on augmented images
    rows:
      - {name: tested on original, settings: {augment: "patch-cnn"}, test: original, claim: 78.4}
      - {name: tested on 4×4 shuffled, settings: {augment: "patch-cnn"}, test: 4×4 shuffled, claim: 31.6}
      - {name: tested on 32×32 shuffled, settings: {augment: "patch-cnn"}, test: 32×32 shuffled, claim: 42.8}
      - {name: tested on flipped, settings: {augment: "patch-cnn"}, test: flipped, claim: 66.0}
      - {name: tested on scaled, settings: {augment: "patch-cnn"}, test: scaled, claim: 76.8}
  - name: patches-4
    title: Trained on 4×4-shuffled images
    rows:
      - {name: tested on original, settings: {augment: "patches:4"}, test: original, claim: 82.4}
      - {name: tested on 4×4 shuffled, settings: {augment: "patches:4"}, test: 4×4 shuffled, claim: 45.3}
      - {name: tested on 32×32 shuffled, settings: {augment: "patches:4"}, test: 32×32 shuffled, claim: 55.2}
      - {name: tested on flipped, settings: {augment: "patches:4"}, test: flipped, claim: 73.6}
      - {name: tested on scaled, settings: {augment: "patches:4"}, test: scaled, claim: 74.8}
  - name: patches-32
    title: Trained on 32×32-shuffled images
    rows:
      - {name: tested on original, settings: {augment: "patches:32"}, test: original, claim: 66.0}
      - {name: tested on 4×4 shuffled, settings: {augment: "patches:32"}, test: 4×4 shuffled, claim: 42.8}
      - {name: tested on 32×32 shuffled, settings: {augment: "patches:32"}, test: 32×32 shuffled, claim: 45.6}
      - {name: tested on flipped, settings: {augment: "patches:32"}, test: flipped, claim: 31.6}
      - {name: tested on scaled, settings: {augment: "patches:32"}, test: scaled, claim: 30.0}
