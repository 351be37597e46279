site_name: visuomotor
site_description: Virtual electrophysiology of the primate eye-and-hand system
# Links name files, so the built site also opens straight from a disk.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - First result: index.md
  - Guides:
      - Run an experiment: running.md
      - Compare with your recordings: compare.md
      - Your own task: your-own-task.md
      - Explore parameters: explore.md
      - Add a circuit or protocol: extending.md
      - Wire circuits together: wiring.md
  - Models:
      - Area V6A: models/v6a.md
      - Attention: models/attention.md
      - Working memory: models/working-memory.md
      - Grasping (SAAM): models/saam.md
      - Active vision: models/active-vision.md
      - Affordances: models/affordances.md
      - Allocentric reaching: models/allocentric.md
  - Evidence:
      - Validation: validation.md
      - Speed: speed.md
  - Reference:
      - Task files: task-files.md
      - File formats and limits: formats.md
      - NWB, Phy and vendor files: vendor-formats.md
      - Stored results: stored-results.md
      - Spec files: spec-files.md
      - Analysis: analysis.md
      - Commands: commands.md
      - Python API: api.md
      - Architecture: architecture.md

# No web fonts and no repo_url: both make the reader's browser call other hosts.
theme:
  name: material
  font: false
  icon:
    logo: material/pulse
  palette:
    primary: blue grey
    accent: deep orange
  features:
    - navigation.footer
    - navigation.sections
extra:
  generator: false
extra_css:
  - site/style.css

hooks:
  - docs/site/hooks.py
exclude_docs: |
  site/*.py
  __pycache__/
watch:
  - examples

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/site/docstrings.py]
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            line_length: 90
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
