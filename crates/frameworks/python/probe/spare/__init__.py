"""This folder goes first on a spare's `PYTHONPATH`. It is a package only for the type checker."""
