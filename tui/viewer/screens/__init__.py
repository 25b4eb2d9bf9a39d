"""The gallery and replay screens, and the help page."""
