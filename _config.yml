title: Testable Learning, by Experiment
author: The tlcore developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "_templates", "tlcore", "tests", "benchmarks", "dist"]
bibtex_bibfiles: [chapters/references.bib]

execute:
  execute_notebooks: "off"  # tlcore.study.book runs the chapters through papermill

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  config:
    # Listed in full, to leave out Jupyter Book's live-code extension: it throws on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_proof
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx-mathjax-offline
      - tlcore.study.book
    autodoc_default_options: {exclude-members: "set_score_request, set_fit_request, set_predict_request"}
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: keys  # tlcore/study/book/pages.py
    bibtex_reference_style: label
    copybutton_prompt_text: '>>> |\.\.\. |\.\.\.$'
    copybutton_prompt_is_regexp: true
    html_copy_source: false
    html_static_path: [_static]  # Jupyter Book adds each script there to every page
    html_css_files: [book.css, print.css]
    html_theme_options:
      navbar_persistent: []
      use_download_button: false  # each chapter links its runnable notebook instead
    myst_heading_anchors: 2
    napoleon_custom_sections: [[Attributes, params_style]]  # keeps trailing underscores
    nb_merge_streams: true
    # Each chapter lists its own references, and the bibliography lists them again.
    suppress_warnings: [bibtex.duplicate_citation, bibtex.duplicate_label]
    templates_path: [_templates]
    tlcore_alone: false  # `tlcore render` turns this on
