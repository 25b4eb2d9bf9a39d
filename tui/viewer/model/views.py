"""The names of the replay screen's views. The command line imports this module, so it has no imports."""

VIEW_NAMES = ("overview", "languages", "moves", "code")
