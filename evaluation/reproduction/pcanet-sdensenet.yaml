title: PCANet and SDenseNet
model: pcanet-sdensenet
settings: {augment: none, patience: 0}
model_settings:
  # The paper's.
  epochs: 156
  optimizer: adam
  layers: 2
  # It leaves these open.
  size: 96
  groups: 16
  learning_rate: 0.001
  weight_decay: 0
  schedule: cosine
  warmup: 0.05
  batch_size: 32
protocol: {grouped: false, epoch: last}
experiments:
  - name: main
    title: The paper's model
    note: The paper does not name its dataset, and has no run without PCANet.
    rows:
      - {name: PCANet and SDenseNet, claim: 94.25}
      - {name: SDenseNet alone, settings: {layers: 0}}
  - name: entropy
    title: Entropy of the maps, in bits
    measure: entropy
    note: The sum over a layer's maps, averaged over test photos. The paper plots these.
    rows:
      - {name: "layer 1, 1 group", settings: {layers: 1, groups: 1}}
      - {name: "layer 1, 4 groups", settings: {layers: 1, groups: 4}}
      - {name: "layer 1, 16 groups", settings: {layers: 1, groups: 16}, claim: 62.5}
      - {name: "layer 1, 48 groups", settings: {layers: 1, groups: 48}}
      - {name: "layer 2, 1 group", settings: {layers: 2, groups: 1}}
      - {name: "layer 2, 4 groups", settings: {layers: 2, groups: 4}}
      - {name: "layer 2, 16 groups", settings: {layers: 2, groups: 16}}
      - {name: "layer 2, 48 groups", settings: {layers: 2, groups: 48}}
  - name: baselines
    title: Baselines
    rows:
      - {name: LeNet, model: lenet, claim: 91.25}
      - {name: VGG-16, model: vgg16, claim: 93.21}
      - {name: Wide ResNet, model: wide-resnet, claim: 92.58}
      - {name: SENet, model: senet, claim: 88.88}
      - {name: FractalNet, model: fractalnet, claim: 92.35}
  - name: sizes
    title: Training-set size
    note: The claims are for 1,000 and 5,000 training photos.
    rows:
      - {name: a fifth, share: 0.2, claim: 79.7}
      - {name: three fifths, share: 0.6}
      - {name: all, claim: 82.4}
      - {name: "ResNet-50, a fifth", model: resnet50, share: 0.2, claim: 76.0}
      - {name: "ResNet-50, three fifths", model: resnet50, share: 0.6}
      - {name: "ResNet-50, all", model: resnet50, claim: 80.4}
