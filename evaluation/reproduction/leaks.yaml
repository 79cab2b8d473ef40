title: The cost of leaks
model: probe
protocol: {}
repeats: 10
experiments:
  - name: leaks
    title: One model under three splits
    note: In the honest protocol, oversampling comes after the split.
    rows:
      - {name: grouped split}
      - {name: random split, protocol: {grouped: false}}
      - name: oversampling before a random split
        settings: {balance: ros}
        protocol: {grouped: false, oversample_first: true}
