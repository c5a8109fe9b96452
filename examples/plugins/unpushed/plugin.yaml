name: unpushed
version: 1.0.0
description: Notices work that exists only on this machine.

access:
  env: [UNPUSHED_FOLDERS]
  reads: ["the git repositories in UNPUSHED_FOLDERS, else in ~/code"]
  programs: [git]

commands:
  unpushed:
    script: unpushed.py
    help: List the repositories that have uncommitted or unpushed work.
    risk: none

connectors:
  unpushed:
    script: unpushed.py
    arguments: --events --days 2

nodes: [nodes]
skills: [skills/wrap-up]
