title: Graph fusion
model: graph-fusion
settings: {epochs: 100, batch_size: 64, learning_rate: 0.0002, weight_decay: 0.0001, augment: graph-fusion, patience: 0}
classes: [cardboard, glass, paper, plastic]
model_settings:
  # The paper's.
  size: 224
  optimizer: adamw
  schedule: cosine
  warmup: 0
  head_boost: 1
  dropout: 0.3
  k: 20
  heads: 8
  # It leaves these open.
  backbone: resnet50.tv_in1k
  clip: 1
  bank: 1024
protocol: {grouped: false, epoch: best on test, graph: batch}
experiments:
  - name: order
    title: The order of the test items
    note: >-
      The paper's graph spans the test batch, and it does not state the order. With a stored bank,
      the order can make no difference. The claim is for four classes of TrashNet.
    rows:
      - {name: "batches of 64, in class order", claim: 99.49}
      - {name: "batches of 64, shuffled", shuffled: true}
      - {name: "batches of 8, shuffled", batches: 8, shuffled: true}
      - {name: one photo alone, batches: 1}
  - name: baselines
    title: Baselines
    note: The claims are for four classes of TrashNet.
    rows:
      - {name: graph fusion, claim: 99.49}
      - {name: ResNet-50, model: resnet50, claim: 91}
      - {name: MobileNetV2, model: mobilenetv2, claim: 89}
      - {name: InceptionV3, model: "timm:inception_v3.tv_in1k", claim: 95}
      - {name: DenseNet-121, model: densenet121, claim: 96}
  - name: ablations
    title: Ablations
    note: The claims are for KRHO, which is not published.
    rows:
      - {name: whole, claim: 99.33}
      - {name: no attention, settings: {attention: false}, claim: 98.12}
      - {name: no histogram, settings: {histogram: false}, claim: 98.51}
      - {name: fixed k, settings: {dynamic_k: false}, claim: 97.52}
      - {name: none of the three, settings: {attention: false, histogram: false, dynamic_k: false}, claim: 97.13}
  - name: rates
    title: Learning rate
    rows:
      - {name: 0.02, settings: {learning_rate: 0.02}, claim: 67.93}
      - {name: 0.002, settings: {learning_rate: 0.002}, claim: 75.51}
      - {name: 0.001, settings: {learning_rate: 0.001}, claim: 95.71}
      - {name: 0.0002, claim: 99.49}
      - {name: 0.0001, settings: {learning_rate: 0.0001}, claim: 96.97}
  - name: dropout
    title: Dropout
    rows:
      - {name: 0.1, settings: {dropout: 0.1}, claim: 97.73}
      - {name: 0.2, settings: {dropout: 0.2}, claim: 98.48}
      - {name: 0.3, claim: 99.49}
      - {name: 0.4, settings: {dropout: 0.4}, claim: 98.23}
      - {name: 0.5, settings: {dropout: 0.5}, claim: 96.46}
  - name: graph
    title: Neighbours and heads
    note: The paper only plots these, and finds 20 neighbours and 8 heads best.
    rows:
      - {name: 5 neighbours, settings: {k: 5}}
      - {name: 10 neighbours, settings: {k: 10}}
      - {name: 20 neighbours and 8 heads}
      - {name: 30 neighbours, settings: {k: 30}}
      - {name: 2 heads, settings: {heads: 2}}
      - {name: 4 heads, settings: {heads: 4}}
      - {name: 16 heads, settings: {heads: 16}}
