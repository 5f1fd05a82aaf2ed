# What the printed MCC_RSS gains by a search of its parameters, or a screening of its candidate cells.
name: search
seed: 0

datasets:
  cobe:
    title: COBE-SST2 North Pacific
    path: $MOORAGE_DATA/cobe_sst2_npac.nc
    var: sst

methods:
  - mcc_rss # the default solver, for comparison
  - name: mcc_rss
    label: printed
    options: { solver: printed }
  - name: mcc_rss
    label: screened
    options: { solver: printed, screen: 1000 }
  - name: mcc_rss
    label: searched
    options: { solver: printed }
    search:
      strategy: bayes # or grid, which tries every combination of the values
      trials: 20
      space:
        alpha: [0.1, 100]
        beta: [1.0e-4, 1]
        gamma: [1.0e-5, 1]
        mu: [1.0e-6, 1.0e-2]

noises:
  clean: {}
  zero20: { kind: zero, fraction: 0.2, snr_db: 60 }
  uniform20: { kind: uniform, fraction: 0.2, snr_db: 60 }

folds:
  - holdout: 576

weights: equal
