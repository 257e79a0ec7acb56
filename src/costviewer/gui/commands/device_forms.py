"""The edits of devices and links that ask something first."""

from typing import Any

from PySide6.QtWidgets import QWidget

from costviewer.document.edit import Edit
from costviewer.document.open_file import Editors
from costviewer.gui.widgets import dialogs
from costviewer.session.navigation import DEVICES_PAGE
from costviewer.session.tab import Tab


def add_device(parent: QWidget, tab: Tab) -> None:
    def change(editors: Editors) -> None:
        Edit(editors).add_node(name.text().strip(), memory_limit=limit.text())

    topology = tab.file.topology
    names = [device.name for device in topology.devices] if topology else []
    gpus = [name.number for name in names if name.type == "GPU"]
    form = dialogs.Form(
        parent, "Add Device", lambda: tab.edit(f"Add {name.text()}", change, tab.shown.device_file)
    )
    name = form.line("Name", f"/device:GPU:{max(gpus, default=-1) + 1}")
    limit = form.line("Memory limit", "16 GiB")
    if form.run():
        tab.navigation.show_page(DEVICES_PAGE)


def set_link(parent: QWidget, tab: Tab) -> None:
    topology, picked = tab.file.topology, list(map(str, tab.selection.devices))
    assert topology
    names = [str(device.name) for device in topology.devices]
    gpus = [str(device.name) for device in topology.devices if device.name.type == "GPU"]
    first, second = [*picked, *(name for name in gpus if name not in picked), "", ""][:2]
    links = {(str(link.source), str(link.target)): link for link in reversed(topology.links)}
    known = links.get((first, second))

    def change(editors: Editors) -> None:
        fields: dict[str, Any] = {"type": link_type.text(), "strength": strength.text()}
        Edit(editors).link(
            source.currentData(), target.currentData(), both=both.isChecked(), **fields
        )

    def link() -> None:
        title = f"Link {source.currentData()} → {target.currentData()}"
        tab.edit(title, change, tab.shown.device_file)

    form = dialogs.Form(parent, "Set Link", link)
    source, target = form.choice("From", names, first), form.choice("To", gpus, second)
    link_type = form.line("Type", known.type if known else "StreamExecutor")
    strength = form.line("Strength", str(known.strength if known else 1))
    both = form.check("Both directions", True)
    if form.run():
        tab.navigation.show_page(DEVICES_PAGE)
