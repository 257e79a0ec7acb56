"""The fresh process. It makes the call that was left in a folder, and leaves the result there."""

import json
import pickle
from importlib import import_module
from pathlib import Path

from costviewer.errors import Error
from costviewer.measure.failures import cause

CALL, REPORTS, RESULT = "call.pickle", "progress.txt", "result.pickle"


def main(place: str) -> None:
    folder = Path(place)

    def progress(stage: str, done: float) -> None:
        with (folder / REPORTS).open("a") as reports:
            print(json.dumps([stage, done]), file=reports)

    try:
        module, function, arguments = pickle.loads((folder / CALL).read_bytes())
        work = getattr(import_module(f"{__package__}.{module}"), function)
        result = work(*arguments, folder, progress)
    except Error as error:
        result = error
    except ImportError as error:
        result = Error(f"TensorFlow can't be imported: {cause(error)}")
    except Exception as error:
        result = Error(cause(error))
    (folder / RESULT).write_bytes(pickle.dumps(result, protocol=5))
