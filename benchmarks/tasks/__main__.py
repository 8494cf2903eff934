import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)  # Run as a folder, it is not yet a package.
    from tasks.command import main

    sys.exit(main())
