site_name: moorage
site_description: Choose where to put a few ocean sensors, and rebuild the whole field from them with honest error bars.

# The built site opens from a disk, as on a ship: no font or script comes from the network.
use_directory_urls: false
theme:
  name: material
  font: false
  icon:
    logo: material/waves
  palette:
    primary: blue grey
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]
extra_css: [theme/manual.css]
hooks: [docs/theme/mathml.py]

exclude_docs: |
  /tables/
  *.py
  *.pyc

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options:
              returns_multiple_items: false
            docstring_section_style: list
            heading_level: 3
            line_length: 90
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.snippets:
      base_path: [docs, .]
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - should-i-use-this.md
  - How-to:
      - how-to/plan-an-array.md
      - how-to/cut-an-array.md
      - how-to/mooring-files.md
      - how-to/read-the-report.md
      - how-to/rebuild.md
      - how-to/compare-designs.md
      - how-to/clean-a-record.md
      - how-to/large-fields.md
      - how-to/compress.md
      - how-to/run-a-study.md
      - how-to/cluster.md
      - how-to/own-method.md
  - How it works, and how well:
      - model.md
      - validation.md
  - Reference:
      - reference/install.md
      - reference/cli.md
      - reference/api.md
      - reference/constraints.md
      - reference/inputs.md
      - reference/scores.md
      - reference/cleaning.md
      - reference/study-config.md
      - reference/formats.md
      - reference/packets.md
      - reference/mcc-rss.md
      - reference/zhang-2024.md
      - reference/alsheikh-2015.md
