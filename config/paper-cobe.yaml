# paper.yaml's temperature study on COBE-SST2, which needs no download. docs/reference/zhang-2024.md shows its results.
name: paper-cobe
seed: 0

datasets:
  cobe:
    title: COBE-SST2 (not IAP)
    path: $MOORAGE_DATA/cobe_sst2_npac.nc
    var: sst

paper:
  temperature: cobe

methods:
  # The printed algorithm with the paper's parameters, step size and start. With `rank`, one fit serves
  # every sensor count. The paper says only that its data is "normalized", so two readings of that are run.
  - name: mcc_rss
    options: &paper { solver: printed, alpha: 1.0e+6, beta: 1.0e-5, gamma: 1.0e-4, max_iter: 400, lipschitz: printed, start: random, rank: 10 }
  - name: mcc_rss
    label: mcc_rss_unit
    # On this scale the paper's alpha can empty C in one round, so it is scaled to the data instead.
    options: &unit { <<: *paper, normalise: snapshots, alpha: null }
  - { name: mse_rss, options: *paper }
  - { name: mse_rss, label: mse_rss_unit, options: *unit }
  # Nor does it say whether QR's mean is removed.
  - qr
  - { name: qr, label: qr_centred, options: { mean: removed } }
  - pod
  - rs
  - sr
  - robust
  - climatology

# It says neither what an outlier is, nor whether Sn = 60 dB sets the noise's norm or its scale.
noises:
  clean: {}
  zero20: { kind: zero, fraction: 0.2, snr_db: 60, convention: frobenius }
  zero40: { kind: zero, fraction: 0.4, snr_db: 60, convention: frobenius }
  uniform20: { kind: uniform, fraction: 0.2, snr_db: 60, convention: frobenius }
  uniform40: { kind: uniform, fraction: 0.4, snr_db: 60, convention: frobenius }
  snapshots20: { kind: snapshots, fraction: 0.2, snr_db: 60, convention: frobenius }
  snapshots40: { kind: snapshots, fraction: 0.4, snr_db: 60, convention: frobenius }
  zero20_scale: { kind: zero, fraction: 0.2, snr_db: 60, convention: scale }
  zero40_scale: { kind: zero, fraction: 0.4, snr_db: 60, convention: scale }
  uniform20_scale: { kind: uniform, fraction: 0.2, snr_db: 60, convention: scale }
  uniform40_scale: { kind: uniform, fraction: 0.4, snr_db: 60, convention: scale }
  snapshots20_scale: { kind: snapshots, fraction: 0.2, snr_db: 60, convention: scale }
  snapshots40_scale: { kind: snapshots, fraction: 0.4, snr_db: 60, convention: scale }

folds:
  - holdout: 576
  - blocked: 10
    methods: [mcc_rss, mcc_rss_unit, qr, qr_centred, pod, rs, sr]
    noises: [zero20, zero40, uniform20, uniform40, snapshots20, snapshots40]

sensors: 10
sweep: [5, 15, 20, 25, 30]
weights: equal
