"""One module for each command. `COMMAND --help` imports it, so it must defer imports that load numpy."""
