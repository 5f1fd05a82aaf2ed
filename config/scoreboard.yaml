# Every real field, clean and with faults, beside PySensors at its best. The sensors sample the field itself.
name: scoreboard

datasets:
  cobe_npac:
    title: COBE SST, North Pacific
    path: $MOORAGE_DATA/cobe_sst2_npac.nc
  cobe_tpac:
    title: COBE SST, tropical Pacific
    path: $MOORAGE_DATA/cobe_sst2_tpac.nc
  cobe_spac:
    title: COBE SST, South Pacific
    path: $MOORAGE_DATA/cobe_sst2_spac.nc
  cobe_med:
    title: COBE SST, Mediterranean
    path: $MOORAGE_DATA/cobe_sst2_med.nc
  ersst_npac:
    title: ERSST, North Pacific
    path: $MOORAGE_DATA/ersst_v3b_npac.nc
  ersst_tpac:
    title: ERSST, tropical Pacific
    path: $MOORAGE_DATA/ersst_v3b_tpac.nc
  ersst_global:
    title: ERSST, global
    path: $MOORAGE_DATA/ersst_v5_global.nc
  fosi:
    title: FOSI model SST, yearly
    path: $MOORAGE_DATA/FOSI.SST.eastern_pacific.nc
  ipsl:
    title: IPSL model SST, two years
    path: $MOORAGE_DATA/tos_O1_2001-2002.nc
  agulhas_u:
    title: Agulhas eastward current, daily
    path: $MOORAGE_DATA/agulhas_currents_daily.nc
    var: u
  agulhas_v:
    title: Agulhas northward current, daily
    path: $MOORAGE_DATA/agulhas_currents_daily.nc
    var: v
  med_adt:
    title: Mediterranean sea level, daily
    path: $MOORAGE_DATA/med_ssh_daily.nc
  foam:
    title: FOAM salinity, four depths, daily
    path: $MOORAGE_DATA/foam_salinity_daily.nc
    depth: all
  tao_depths:
    title: TAO and PIRATA temperature, ten depths
    path: $MOORAGE_DATA/tao_temp_monthly_depths.nc
    depth: all
  seine:
    title: Seine chlorophyll
    path: $MOORAGE_DATA/seine_chlorophyll.nc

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
