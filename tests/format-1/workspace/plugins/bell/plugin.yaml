name: bell
version: 1.0.0
description: Rings.
commands:
  ring: {script: ring.sh, help: Ring the bell., risk: none}
nodes: [nodes]
skills: [skills/ringing]
