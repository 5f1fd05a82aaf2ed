# The libraries that the jobs run on with `snakemake --sdm conda`. moorage itself is the copy beside Snakemake.
# A study that needs others keeps its own copy of this file as envs/moorage.yaml.
channels:
  - conda-forge
dependencies:
  - python =3.12
  - cftime >=1.6.4
  - dask-core >=2025.7
  - distributed >=2025.7
  - jinja2 >=3.1
  - locket >=1
  - markupsafe >=2.1.3
  - matplotlib-base >=3.9
  - netcdf4 >=1.7.2
  - numba >=0.61.2
  - numpy >=2.0
  - optuna >=4
  - pandas >=2.2.2
  - pillow >=10.1
  - psutil >=6
  - pydantic >=2.9
  - pyproj >=3.7
  - pyyaml >=6.0.1
  - requests >=2.32.2
  - scikit-learn >=1.6
  - scipy >=1.14
  - shapely >=2.0.6
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - xarray >=2025.7.1
  - zarr >=3.1
  - zstandard >=0.23
