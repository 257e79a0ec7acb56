"""The fresh process: `python -m costviewer.measure.worker FOLDER` makes the call left there."""

import json
import os
import pickle
import sys
from importlib import import_module
from pathlib import Path

from costviewer.errors import Error
from costviewer.measure.failures import cause

CALL, RESULT = "call.pickle", "result.pickle"


def main(folder: Path) -> None:
    # Standard output is for progress alone. What the model prints joins the log.
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def progress(stage: str, done: float) -> None:
        print(json.dumps([stage, done]), file=reports)

    module, function, arguments = pickle.loads((folder / CALL).read_bytes())
    try:
        result = getattr(import_module(module), function)(*arguments, progress)
    except Error as error:
        result = error
    except ImportError as error:
        result = Error(f"TensorFlow can't be imported: {cause(error)}")
    except Exception as error:
        result = Error(cause(error))
    (folder / RESULT).write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
