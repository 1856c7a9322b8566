import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working folder first on the path, here and in worker processes. A user's own
    # `numerics/` or `random.py` would then stand in for ours or a library's. Only a checkout needs it.
    os.environ["PYTHONSAFEPATH"] = "1"
    if not sys.flags.safe_path and sys.path[0] != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]

    from verify.commands import main

    main()
