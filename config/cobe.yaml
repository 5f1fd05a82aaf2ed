# The benchmark: 60 years of North Pacific sea surface temperature. The manual has its table.
name: cobe
seed: 0

datasets:
  cobe:
    title: COBE-SST2 North Pacific
    path: $MOORAGE_DATA/cobe_sst2_npac.nc
    var: sst

methods: [robust, mcc_rss, mse_rss, qr, pod, rs, sr, random_regression, climatology]

noises:
  clean: {}
  zero20: { kind: zero, fraction: 0.2, snr_db: 60 }
  zero40: { kind: zero, fraction: 0.4, snr_db: 60 }
  uniform20: { kind: uniform, fraction: 0.2, snr_db: 60 }
  uniform40: { kind: uniform, fraction: 0.4, snr_db: 60 }

folds:
  - holdout: 576

sensors: 10
weights: equal
