"""What can be concluded with no model. Each rule is a pure function of the agenda and the time."""
