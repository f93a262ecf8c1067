name: tlcore
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      - -r requirements.txt
      - -e .
