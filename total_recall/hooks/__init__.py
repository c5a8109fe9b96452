"""What runs inside an agent's turn. `hosts.EVENTS` says which events to register.

Python's own start is the yardstick here, so these modules do without pathlib, typing and
dataclasses. They read what `preparation` wrote, and leave slow work to its helper process.
"""
