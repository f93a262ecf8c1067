format: jb-book
root: chapters/index
parts:
  - caption: Frameworks
    chapters:
      - file: chapters/noise_breaks_learning
      - file: chapters/testable_recipe
      - file: chapters/limits_of_testing
  - caption: Low degree
    chapters:
      - file: chapters/low_degree
      - file: chapters/moment_matching
      - file: chapters/sandwiching_soundness
      - file: chapters/other_classes
  - caption: Polynomial time
    chapters:
      - file: chapters/averaging
      - file: chapters/proper_learners
      - file: chapters/strip_testing
      - file: chapters/general_halfspaces
  - caption: Weaker assumptions
    chapters:
      - file: chapters/tolerant_spectral_testing
      - file: chapters/universal_testing
      - file: chapters/noise_assumptions
      - file: chapters/distribution_shift
  - caption: Beyond the survey
    chapters:
      - file: chapters/worst_cases
      - file: chapters/certificates
      - file: chapters/real_tables
      - file: chapters/your_data
      - file: chapters/open_problems
      - file: chapters/corrections
  - caption: Reference
    chapters:
      - file: chapters/survey
      - file: chapters/ledger
      - file: chapters/reproducing
      - file: chapters/command_line
      - file: chapters/extending
      - file: chapters/performance
      - file: chapters/api
      - file: chapters/bibliography
