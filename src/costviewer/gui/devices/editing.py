"""The edits of devices and links that menus start."""

from typing import TYPE_CHECKING, Any

from costviewer.document.edit import Edit
from costviewer.document.open_file import Editors
from costviewer.graph.arrays import ints
from costviewer.graph.devices import short_device
from costviewer.gui import dialogs
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Selection

if TYPE_CHECKING:
    from costviewer.gui.window import Window


def _picked_devices(viewer: Viewer) -> list[str]:
    return [str(name) for name in viewer.selection.devices]


def add_device(window: "Window", viewer: Viewer) -> None:
    def change(editors: Editors) -> None:
        Edit(editors).add_node(name.text().strip(), memory_limit=limit.text())

    topology = viewer.file.topology
    gpus = (
        [device.name.number for device in topology.devices if device.name.type == "GPU"]
        if topology
        else []
    )
    form = dialogs.Form(
        window, "Add Device", lambda: viewer.edit(f"Add {name.text()}", change, viewer.device_file)
    )
    name, limit = (
        form.line("Name", f"/device:GPU:{max(gpus, default=-1) + 1}"),
        form.line("Memory limit", "16 GiB"),
    )
    if form.run():
        viewer.show_page("devices")


def set_link(window: "Window", viewer: Viewer) -> None:
    topology, picked = viewer.file.topology, _picked_devices(viewer)
    assert topology
    names = [str(device.name) for device in topology.devices]
    gpus = [str(device.name) for device in topology.devices if device.name.type == "GPU"]
    first, second = [*picked, *(name for name in gpus if name not in picked), "", ""][:2]
    known = next(
        (
            link
            for link in topology.links
            if (str(link.source), str(link.target)) == (first, second)
        ),
        None,
    )

    def change(editors: Editors) -> None:
        fields: dict[str, Any] = {"type": link_type.text(), "strength": strength.text()}
        Edit(editors).link(
            source.currentText(), target.currentText(), both=both.isChecked(), **fields
        )

    form = dialogs.Form(
        window,
        "Set Link",
        lambda: viewer.edit(
            f"Link {source.currentText()} → {target.currentText()}", change, viewer.device_file
        ),
    )
    source, target = form.choice("From", names, first), form.choice("To", gpus, second)
    link_type = form.line("Type", known.type if known else "StreamExecutor")
    strength, both = (
        form.line("Strength", str(known.strength if known else 1)),
        form.check("Both directions", True),
    )
    if form.run():
        viewer.show_page("devices")


def remove_device(window: "Window", viewer: Viewer) -> None:
    names = _picked_devices(viewer)
    in_use = (
        viewer.file.devices
        and len(names) == 1
        and names[0] in map(short_device, viewer.graph.devices.names)
    )

    def change(editors: Editors) -> None:
        edit = Edit(editors)
        edit.node(names[0]).remove() if len(names) == 1 else edit.unlink(*names, both=True)

    viewer.edit(f"Remove {' – '.join(names)}", change, viewer.device_file)
    viewer.select(Selection(ints()))
    if in_use:
        window.say(f"{names[0]} is still drawn: nodes run on it. Edit ▸ Set Device… moves them.")
