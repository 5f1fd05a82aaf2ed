# The experiments of Abu Alsheikh et al. 2015 on the Sensorscope stations; see docs/reference/alsheikh-2015.md.
#   MOORAGE_DATA=/path/to/data snakemake --cores 8 --configfile config/codec.yaml
name: codec
seed: 0
warm_start: true

codec:
  table: $MOORAGE_DATA/sensorscope_surface_temp_2min.csv
  folds: 10
  methods: [ssae, ssae_cs, ssae_random, pca, pca_largest, dft, dct, dictionary]
  k: [3, 5, 9, 13, 18]

  # The dictionary baseline at its best, and with scikit-learn's defaults as in the paper.
  dictionaries: [tuned, default]

  # The learning curve, the activations and the sweep of γ. K/L = 0.39, as in the paper.
  detail_k: 9
  gammas: [0.00001, 0.0001, 0.001, 0.01, 0.1, 1.0]

  # Codes longer than the 23 stations, with and without N(0, 1) noise.
  sizes: [25, 32, 46]
  overcomplete_k: 5
  noise: 1.0
