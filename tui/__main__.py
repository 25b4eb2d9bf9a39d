import sys

# `python -m` prepends the working directory to sys.path, where its files would shadow standard modules.
if not sys.flags.safe_path:
    del sys.path[0]

from .cli.main import main

main()
