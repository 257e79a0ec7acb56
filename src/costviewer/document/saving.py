"""What to tell the user before a save, and the save itself."""

from costviewer.document.open_file import OpenFile
from costviewer.document.storage import SavePlan
from costviewer.errors import Error
from costviewer.graph.text import printable
from costviewer.graph.units import counted


def risks(file: OpenFile, plan: SavePlan) -> list[str]:
    """What the save would destroy for good if it replaces the open file, and else leave out."""
    found = [f"The saved file will lack {loss}." for loss in plan.losses]
    if plan.in_place and file.storage.changed_on_disk():
        found.append("The file has changed on disk since it was opened; saving replaces that.")
    return found


def refusal(file: OpenFile, plan: SavePlan) -> list[str]:
    """A sentence, if TensorFlow would not load what is saved."""
    if not file.kind.is_loaded or plan.verbatim or not file.modified:
        return []
    errors = [p for p in file.problems() if p.severity == "error" or p.is_fatal]
    if not errors:
        return []
    first = printable(f"{errors[0].node_name or 'The file'}: {errors[0].message}")
    return [f"TensorFlow will not load it, as it has {counted(len(errors), 'problem')}. {first}"]


def save(file: OpenFile, plan: SavePlan) -> None:
    if file.is_editing:
        raise Error("finish the edit that is under way before saving")
    file.storage.write(plan)
    file.mark_saved()
