"""How the installation is doing: `status` and `doctor`."""
