# The study of Zhang et al. 2024, from the download to the verdicts. docs/reference/zhang-2024.md describes it.
name: paper
seed: 0

datasets:
  temperature:
    title: IAP North Pacific temperature
    iap:
      root: http://www.ocean.iap.ac.cn/ftp/cheng/
      pattern: IAPv4.2_IAP_Temperature_gridded_1month_netcdf/Monthly/IAPv4_Temp_monthly_1_6000m_year_YYYY_month_MM.nc
      first: 1940-01
      last: 2022-12
      # folder: ~/data/iap # if you have the files already; it is only read
    var: temp
    depth: 1
    region: [-10, 65, 99, -78]
  salinity:
    title: IAP North Pacific salinity
    iap:
      root: http://www.ocean.iap.ac.cn/ftp/cheng/
      pattern: CZ16_v0_IAP_Salinity_gridded_1month_netcdf/Monthly/CZ16_1_2000m_salinity_year_YYYY_month_MM.nc
      first: 1940-01
      last: 2021-12
    var: salinity
    depth: 1
    region: [-10, 65, 99, -78]

paper:
  temperature: temperature
  salinity: salinity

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
  - holdout: 800
  - blocked: 10
    methods: [mcc_rss, mcc_rss_unit, qr, qr_centred, pod, rs, sr]
    noises: [zero20, zero40, uniform20, uniform40, snapshots20, snapshots40]

sensors: 10
sweep: [5, 15, 20, 25, 30]
weights: equal
