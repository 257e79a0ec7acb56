"""Random clicks and commands. Whatever they do, nothing raises and undo brings the file back."""

import random

import pytest
from gui_driver import LEFT, NO_KEY
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from costviewer.files.writing import canonical
from costviewer.graph.arrays import ints
from costviewer.gui import dialogs
from costviewer.gui.canvas.picking import details, hit_at

COMMANDS = """
undo redo copy select_all edit_value scale add_node duplicate disconnect remove join add_device
set_link totals graph devices memory groups flat hot neighbourhood open_group close_groups regroup
by_device back zoom_in zoom_out fit zoom_selection log hottest critical_path compare_saved
stop_comparing find_next remove remove graph
"""
FILES = [
    ("cnn_4gpu.cost.pb", {"devices": "devices_4gpu.txt"}),
    ("small_step.ofg.pb", {"costs": "small_step.cost.pb"}),
    ("saved_model.pb", {}),
    ("cnn.transfer.pb", {}),
    ("mlp_train.trace_only.runmeta.pb", {}),
    ("devices_4gpu.txt", {}),
]


def act(app, chance):
    viewer, page, what = app.viewer, app.window.tabs.page, chance.randrange(11)
    at = QPoint(chance.randrange(900), chance.randrange(500))
    if what == 0 and page.viewport:
        app.qtbot.mouseClick(page.viewport, LEFT, NO_KEY, at)
        picture = app.canvas.picture
        details(picture, hit_at(picture.scene, app.canvas.to_scene(at.toPointF()), 1))
    elif what == 5 and viewer.page == "graph" and len(viewer.scene):
        start, end = (chance.randrange(len(viewer.scene)) for _ in range(2))
        app.canvas.hovered(app.point_of(start).toPointF())
        app.drag(app.point_of(start, down=1), app.point_of(end))
    elif what <= 2 and len(viewer.graph):
        viewer.select(ints([chance.randrange(len(viewer.graph))]), reveal=True)
    elif what == 3:
        app.docks.bring_up(chance.choice(list(app.docks.by_panel)))
    elif what == 4:
        viewer.search(chance.choice(["", "", "a", "grad"]))
        box = app.window.toolbar.colour
        if box.model().item(row := chance.randrange(box.count())).isEnabled():
            viewer.colour(box.itemData(row))
    else:
        actions = [app.window.menus.actions[name] for name in COMMANDS.split()]
        chance.choice([action for action in actions if action.isEnabled()]).trigger()


@pytest.mark.parametrize(("name", "attached"), FILES)
def test_random_use_never_raises_and_can_be_undone(app, monkeypatch, name, attached):
    monkeypatch.setattr(dialogs, "ask", lambda _, question, detail, answers, **__: answers[-1])
    monkeypatch.setattr(dialogs.Form, "exec", lambda form: (form.accept(), form.result())[1])
    app.open(name, **attached)
    files, chance = app.window.tabs.files, random.Random(name)
    before = [canonical(file.message) for file in files]
    for _ in range(60):
        act(app, chance)
        # Half the time, the next step meets an analysis or a layout that is still running.
        app.settle() if chance.random() < 0.5 else QApplication.processEvents()
    while app.viewer.undo_order.to_undo():
        app.viewer.undo_order.undo()
    app.settle()
    assert [canonical(file.message) for file in files] == before
