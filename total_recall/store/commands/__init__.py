"""The files of the user's own commands, with their versions and who trusts them."""
