# The conda route to `dvc repro` and `pytest`, with the same pinned packages as `make` installs.
name: rewardlab
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - -r requirements.lock
      - -e .
