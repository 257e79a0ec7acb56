"""Makes the manual's pictures from the real window: `make screenshots`."""

import tempfile
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest

from costviewer.document.edit import Nodes
from costviewer.gui import keeper
from costviewer.gui.examples import EXAMPLES
from costviewer.gui.launch import application
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Selection
from costviewer.gui.window import Window

IMAGES = Path(__file__).parent.parent / "docs/images"


class Photographer:
    def __init__(self) -> None:
        self.window = Window()
        self.window.resize(1280, 800)
        self.window.show()
        self.window.docks.reset()

    def settle(self) -> None:
        QTest.qWait(250)
        while not self.window.tasks.is_idle:
            QTest.qWait(50)
        QTest.qWait(250)

    def open(self, example: str, theme: str = "light") -> Viewer:
        for viewer in self.window.tabs.viewers:
            self.window.tabs.discard(viewer)
        self.window.set_theme(theme)
        self.window.docks.reset()
        self.window.opener.open_example(EXAMPLES[example])
        self.settle()
        assert self.window.viewer
        return self.window.viewer

    def run(self, *commands: str) -> None:
        for command in commands:
            self.window.menus.actions[command].trigger()
            self.settle()

    def take(self, name: str) -> None:
        self.settle()
        self.window.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def main() -> None:
    camera = Photographer()
    viewer = camera.open("resnet50")
    viewer.select(Selection(viewer.scene.groups[5].nodes, viewer.scene.groups[5]))
    camera.take("groups")
    camera.open("resnet50", "dark")
    camera.run("flat", "critical_path")
    camera.take("flat")
    camera.open("resnet50")
    camera.run("memory")
    page = camera.window.tabs.page.others["memory"]
    page.pick_peak()
    camera.take("memory")
    camera.open("devices")
    camera.take("devices")
    viewer = camera.open("resnet50", "dark")
    viewer.search("conv5_block1")
    camera.run("select_all")
    nodes = viewer.selection.nodes.tolist()
    viewer.edit("Scale", lambda editors: Nodes(editors(None), nodes).scale("compute_cost", 0.5))
    camera.take("what_if")
    camera.open("compare")
    camera.take("compare")
    camera.window.close()


if __name__ == "__main__":
    app = application(offscreen=True)
    with tempfile.TemporaryDirectory() as scratch:
        # Neither the user's settings nor their recovery files are touched.
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        keeper.recovery_folder = lambda: Path(scratch)
        main()
