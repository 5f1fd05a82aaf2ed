# The TAO moorings' real daily readings of 1998-2009, scored against two analyses that are learnt to 1997.
# The smaller arrays are the first 10 and 31 of a random order of the 62 moorings that read in those years.
name: tao

datasets:
  cobe10: &cobe
    title: COBE-SST2
    path: $MOORAGE_DATA/cobe_sst2_tpac.nc
    region: [-12, 12, 130, -80]
    time: [null, 2009]
    indices: [nino34]
    moorings: &ten
      positions: $MOORAGE_DATA/tao_positions.csv
      readings: $MOORAGE_DATA/tao_sst_daily.csv
      only: [2n180w, 5n110w, 2s140w, 0n95w, 5s170w, 5n180w, 8n170w, 0n156e, 8n180w, 8s180w]
  cobe31:
    <<: *cobe
    moorings: &half
      <<: *ten
      only: [
        2n180w, 5n110w, 2s140w, 0n95w, 5s170w, 5n180w, 8n170w, 0n156e, 8n180w, 8s180w, 2n125w, 0n140w, 5s95w,
        2s165e, 2s170w, 5s180w, 2n140w, 5n95w, 5n155w, 2s110w, 8s125w, 0n155w, 0n125w, 8s165e, 2n95w, 2s155w,
        5s110w, 0n110w, 5n125w, 0n170w, 2s125w
      ]
  cobe62:
    <<: *cobe
    moorings: &all
      <<: *ten
      only: [
        2n180w, 5n110w, 2s140w, 0n95w, 5s170w, 5n180w, 8n170w, 0n156e, 8n180w, 8s180w, 2n125w, 0n140w, 5s95w,
        2s165e, 2s170w, 5s180w, 2n140w, 5n95w, 5n155w, 2s110w, 8s125w, 0n155w, 0n125w, 8s165e, 2n95w, 2s155w,
        5s110w, 0n110w, 5n125w, 0n170w, 2s125w, 8n155w, 2s156e, 2s95w, 5s125w, 8n125w, 8s95w, 5n165e, 2s180w,
        8n95w, 2n110w, 5s140w, 8n137e, 8n165e, 5s156e, 2n156e, 2n155w, 0n180w, 8n110w, 5s155w, 9n140w, 0n165e,
        8n156e, 2n165e, 8s110w, 5n140w, 5s165e, 8s170w, 8s155w, 5n170w, 2n170w, 5n156e
      ]
  ersst10: &ersst
    <<: *cobe
    title: ERSST v3b
    path: $MOORAGE_DATA/ersst_v3b_tpac.nc
  ersst31: { <<: *ersst, moorings: *half }
  ersst62: { <<: *ersst, moorings: *all }

methods:
  - robust
  - name: config/methods/pysensors_peer.py
    label: pysensors
    search: # its settings are picked on the test years themselves, which favours it
      hindsight: true
      space:
        monthly: [true, false]
        noise: [0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1, 2]

folds:
  - until: 1997

sensors: 0 # none beyond the moorings
weights: equal
figures: false
