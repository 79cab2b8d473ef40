title: Beluga-tuned InceptionV3
model: inception-v3
settings: {balance: ros, augment: inception-v3, patience: 0}
ratio: 70/15/15
model_settings:
  # The paper's.
  size: 299
  epochs: 30
  learning_rate: 0.00015
  batch_size: 32
  schedule: step
  step_period: 5
  # It leaves these open.
  backbone: inception_v3.tv_in1k
  optimizer: adam
  weight_decay: 0
  step_factor: 0.1
  warmup: 0
  head_boost: 1
protocol: {grouped: false, oversample_first: true, epoch: last}
experiments:
  - name: main
    title: The paper's model
    note: The claim is for TrashNet, at the settings that the paper's search found.
    rows:
      - {name: InceptionV3, claim: 97.75}
  - name: ablations
    title: Ablations
    note: Only random oversampling is moved before the split, and augmentation never is.
    rows:
      - {name: whole, claim: 97.75}
      - {name: no oversampling, settings: {balance: none}}
      - {name: SMOTE, settings: {balance: smote}}
      - {name: no augmentation, settings: {augment: none}}
  - name: baselines
    title: Baselines
    rows:
      - {name: MobileNetV2, model: mobilenetv2}
      - {name: AlexNet, model: alexnet}
      - {name: VGG-16, model: vgg16}
  - name: sweeps
    title: One setting at a time
    note: The paper plots these. tune --sweep repeats them with its statistical tests.
    rows:
      - {name: batch size 1, settings: {batch_size: 1}}
      - {name: batch size 8, settings: {batch_size: 8}}
      - {name: batch size 16, settings: {batch_size: 16}}
      - {name: batch size 32, settings: {batch_size: 32}}
      - {name: batch size 64, settings: {batch_size: 64}}
      - {name: batch size 128, settings: {batch_size: 128}}
      - {name: learning rate 0.00001, settings: {learning_rate: 0.00001}}
      - {name: learning rate 0.000015, settings: {learning_rate: 0.000015}}
      - {name: learning rate 0.00002, settings: {learning_rate: 0.00002}}
      - {name: learning rate 0.000025, settings: {learning_rate: 0.000025}}
      - {name: learning rate 0.00003, settings: {learning_rate: 0.00003}}
      - {name: learning rate 0.000035, settings: {learning_rate: 0.000035}}
      - {name: step period 1, settings: {step_period: 1}}
      - {name: step period 3, settings: {step_period: 3}}
      - {name: step period 5, settings: {step_period: 5}}
      - {name: step period 7, settings: {step_period: 7}}
      - {name: step period 10, settings: {step_period: 10}}
  - name: optimizers
    title: After a search by each optimiser
    note: "tune --optimizer all compares their fitness by Wilcoxon's test."
    rows:
      - {name: MBWO, search: mbwo, claim: 97.75}
      - {name: GWO, search: gwo}
      - {name: WOA, search: woa}
      - {name: EO, search: eo}
      - {name: SOA, search: soa}
