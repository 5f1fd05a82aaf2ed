# The scoreboard again, on fields whose test years had no say in any method or constant.
name: unseen

datasets:
  hadisst:
    title: HadISST, Indo-Pacific
    path: $MOORAGE_UNSEEN/HadISST_sst_5x5.nc
    var: sst
  winter_sst:
    title: Pacific winter SST, yearly
    path: $MOORAGE_UNSEEN/sst_ndjfm_anom.nc
    var: sst
  ice:
    title: Model sea ice, undated
    path: $MOORAGE_UNSEEN/fice.nc
    var: fice
  ncep_u:
    title: NCEP eastward wind, Pacific
    path: $MOORAGE_UNSEEN/NCEP_wind10m_5x5.nc
    var: u
  ncep_v:
    title: NCEP northward wind, Pacific
    path: $MOORAGE_UNSEEN/NCEP_wind10m_5x5.nc
    var: v
  fnoc_u:
    title: FNOC eastward wind, global
    path: $MOORAGE_UNSEEN/monthly_navy_winds.cdf
    var: UWND
  height:
    title: Winter 500 hPa height, yearly
    path: $MOORAGE_UNSEEN/hgt_djf.nc
    var: z

methods:
  - robust
  - name: config/methods/pysensors_peer.py
    label: pysensors
    search: # its settings are picked on the test years themselves, which favours it
      hindsight: true
      space:
        monthly: [true, false]
        noise: [0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1, 2]

noises:
  clean: {}
  uniform20: { kind: uniform, fraction: 0.2 }

folds:
  - holdout: 0.8

sensors: [10, 50]
weights: equal
figures: false
