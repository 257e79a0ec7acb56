"""Where the bundle starts."""

import multiprocessing

from costviewer.cli import main

if __name__ == "__main__":
    # A child process of the bundle is this same program, and must not open another window.
    multiprocessing.freeze_support()
    main(prog_name="costviewer")
