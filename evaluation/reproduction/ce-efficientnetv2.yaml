title: CE-EfficientNetV2
model: ce-efficientnetv2
settings: {size: 224, epochs: 50, learning_rate: 0.0002, augment: ce-efficientnetv2, more_per_class: 100, patience: 0}
model_settings:
  # The paper's.
  variant: l
  # It leaves these open.
  optimizer: adamw
  weight_decay: 0.01
  schedule: cosine
  warmup: 0.05
  batch_size: 32
  head_boost: 1
protocol: {grouped: false, epoch: last ten on test}
experiments:
  - name: main
    title: The paper's model
    note: The claim is for TrashNet.
    rows:
      - {name: CE-EfficientNetV2, claim: 96.5}
  - name: ablations
    title: Ablations
    note: The claims are for the Huawei Cloud photos.
    rows:
      - {name: all three, claim: 95.4}
      - {name: the backbone, settings: {ce: false, safm: false, augment: none, more_per_class: 0}, claim: 92.2}
      - {name: CE only, settings: {safm: false, augment: none, more_per_class: 0}, claim: 93.8}
      - {name: DP-SAFM only, settings: {ce: false, augment: none, more_per_class: 0}, claim: 93.3}
      - {name: augmentation only, settings: {ce: false, safm: false}, claim: 92.6}
  - name: baselines
    title: Baselines
    note: The claims are for TrashNet.
    rows:
      - {name: RepViT, model: repvit, claim: 92.3}
      - {name: ShuffleNet, model: shufflenet, claim: 83.9}
      - {name: EdgeNeXt, model: edgenext, claim: 90.1}
      - {name: ConvNeXt V2, model: convnextv2, claim: 95.2}
      - {name: MobileNetV4-L, model: mobilenetv4-l, claim: 89.4}
