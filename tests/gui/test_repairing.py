from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication
from support import cost_graph

from costviewer.gui.panels.comparison import ComparisonPanel
from costviewer.gui.widgets import dialogs


def delete(app, name):
    app.find(name)
    app.tab.selection.select_named([name])
    app.run("remove")


def test_the_input_that_a_deletion_took_is_the_one_shown_as_missing(app):
    app.open("small_step.ofg.pb")
    delete(app, "dense/mul")
    app.tab.selection.select_named(["Sum"])
    app.settle()
    assert app.value("inputs", "0") == "not connected"
    assert app.panels.properties.item_at("inputs", "0").text(0) == "input"
    problems = {problem.node_name: problem.message for _, problem in app.tab.results.problems}
    assert problems["Sum"].endswith("it lacks input.")
    assert app.canvas.picture.faulty.sum() == len(problems) == 2
    model = app.show(app.panels.unsaved_changes).table.model()
    rows = [[model.index(row, n).data() for n in range(4)] for row in range(model.rowCount())]
    assert any(row[0] == "dense/mul" and row[2].startswith("Mul(dense/") for row in rows)


def test_ops_keep_their_colours_through_an_edit(app):
    app.open("small_step.ofg.pb")
    before = dict(app.canvas.picture.categories.legend)
    delete(app, "dense/mul")
    after = dict(app.canvas.picture.categories.legend)
    assert before != after and len(set(after.values())) == len(after)
    assert all(after[op] == before[op] for op in before.keys() & after.keys())


def test_enter_takes_a_name_that_is_typed_in_full_while_completions_show(app):
    taken = []
    form = dialogs.Form(app.window, "Add Input", lambda: taken.append(line.text()))
    line = form.line("Producer", "", ["dense/mul", "dense/mul/y"])

    def type_it():
        app.qtbot.keyClicks(line, "dense/mul")
        app.qtbot.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Return)
        if form.isVisible():
            form.reject()

    QTimer.singleShot(50, form, type_it)
    assert form.run() and taken == ["dense/mul"]


def test_the_comparison_comes_back_with_its_tab(app):
    app.open("diff_new.pbtxt")
    app.answers.append(app.copy_of("diff_old.pbtxt"))
    app.run("compare")
    compared = app.tab
    app.open(cost_graph("a 1"))
    app.press("Alt+5")
    app.window.workspace.switch_to(compared)
    app.settle()
    assert not app.window.docks.docks[ComparisonPanel].visibleRegion().isEmpty()
