"""Every command: its menu, its title, its keys and when it applies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QKeySequence

from costviewer.graph.metrics import TIME
from costviewer.gui import editing, help_pages, theme
from costviewer.gui.canvas.colouring import SCALES
from costviewer.gui.devices.editing import add_device, set_link
from costviewer.gui.file_page import PAGES
from costviewer.gui.viewer import Viewer
from costviewer.layout.views import View

if TYPE_CHECKING:
    from costviewer.gui.window import Window

Keys = QKeySequence.StandardKey
Condition = Callable[[Viewer], object]
VIEWS = {
    View.GROUPS: "Groups",
    View.FLAT: "Flat",
    View.HOT: "Hot Path",
    View.NEIGHBOURHOOD: "Neighbourhood",
}


@dataclass(frozen=True)
class Command:
    id: str
    title: str
    # Takes the window and the current viewer.
    run: Callable[["Window", Any], object]
    keys: tuple[str | Keys, ...] = ()
    # None applies with no file open too.
    applies: Condition | None = lambda viewer: True
    icon: str = ""
    is_on: Callable[["Window", Any], object] | None = None


def _has_graph(viewer: Viewer) -> bool:
    return not viewer.file.kind.topology


def _some(viewer: Viewer) -> bool:
    nodes = viewer.editable_nodes
    return bool(len(nodes)) and viewer.graph.structure.path_of(int(nodes[0])) is not None


def _one(viewer: Viewer) -> bool:
    return _some(viewer) and len(viewer.selection.nodes) == 1


def _has_times(viewer: Viewer) -> object:
    return viewer.graph.column(TIME.key)


def _has_camera(viewer: Viewer) -> bool:
    return viewer.page != "memory"


def _picked_device(viewer: Viewer) -> object:
    return viewer.selection.devices and viewer.device_file


def _one_device(viewer: Viewer) -> object:
    return _picked_device(viewer) and len(viewer.selection.devices) == 1


def _camera(act: Callable[[Any], object]) -> Callable[["Window", Any], object]:
    return lambda window, _: act(window.tabs.page.viewport)


def _view(view: View, key: str, applies: Condition) -> Command:
    return Command(
        view.value,
        VIEWS[view],
        lambda _, v: v.show_view(view),
        (key,),
        applies,
        is_on=lambda _, v: v and v.options.view is view,
    )


def _page(page: str, key: str) -> Command:
    def show(window: "Window", viewer: Viewer) -> None:
        viewer.show_page(page)
        window.tabs.page.focus()

    return Command(
        page, PAGES[page], show, (key,), _has_graph, is_on=lambda _, v: v and v.page == page
    )


def _scale(key: str) -> Command:
    return Command(
        key,
        SCALES[key].title,
        lambda _, v: v.colour(scale=key),
        is_on=lambda _, v: v and v.scale == key,
    )


def _theme(choice: str) -> Command:
    return Command(
        choice,
        f"&{choice.capitalize()}",
        lambda w, _: w.set_theme(choice),
        (),
        None,
        is_on=lambda w, _: w.theme_choice == choice,
    )


def _critical_path(window: "Window", viewer: Viewer) -> None:
    viewer.show_critical_path(not viewer.shows_critical_path)
    if viewer.shows_critical_path:
        window.docks.bring_up(window.docks.critical_path)


def _hottest(window: "Window", viewer: Viewer) -> None:
    viewer.select_hottest()
    window.tabs.page.focus()


# None is a separator, a string is a menu that is filled as it opens, and a pair is a submenu.
Entry = Command | None | str | tuple[str, list[Command]]

MENUS: dict[str, list[Entry]] = {
    "&File": [
        Command("open", "&Open…", lambda w, _: w.opener.open_dialog(), (Keys.Open,), None, "open"),
        "Open &Recent",
        "Open &Example",
        Command("paste", "Open &Pasted Text", lambda w, _: w.opener.paste(), (Keys.Paste,), None),
        Command(
            "part",
            "Choose Part…",
            lambda w, v: w.opener.choose_part(v),
            (),
            lambda v: len(v.file.storage.parts) > 1,
        ),
        Command(
            "reload",
            "Re&load",
            lambda w, v: w.opener.reload(v),
            ("F5",),
            lambda v: v.file.storage.path,
        ),
        None,
        Command(
            "attach_costs",
            "Attach &Costs…",
            lambda w, v: w.opener.attach_costs(v),
            (),
            lambda v: v.file.kind.takes_costs and not v.file.own_graph().column(TIME.key),
        ),
        Command(
            "attach_devices",
            "Attach &Devices…",
            lambda w, v: w.opener.attach_devices(v),
            (),
            _has_graph,
        ),
        None,
        Command("save", "&Save", lambda w, v: w.saver.save_all(v), (Keys.Save,), icon="save"),
        Command("save_as", "Save &As…", lambda w, v: w.saver.save_as(v.file), ("Ctrl+Shift+S",)),
        Command(
            "save_devices",
            "Save Devices As…",
            lambda w, v: w.saver.save_as(v.file.devices),
            (),
            lambda v: v.file.devices,
        ),
        Command(
            "export", "E&xport…", lambda w, v: w.saver.export(v), ("Ctrl+Shift+E",), icon="export"
        ),
        None,
        Command("close", "Close", lambda w, v: w.tabs.close_tab(v), ("Ctrl+W",)),
        Command("quit", "&Quit", lambda w, _: w.close(), ("Ctrl+Q",), None),
    ],
    "&Edit": [
        Command(
            "undo",
            "&Undo",
            lambda _, v: v.undo_order.undo(),
            (Keys.Undo,),
            lambda v: v.undo_order.to_undo(),
            "undo",
        ),
        Command(
            "redo",
            "&Redo",
            lambda _, v: v.undo_order.redo(),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            lambda v: v.undo_order.to_redo(),
            "redo",
        ),
        None,
        Command("copy", "&Copy", lambda w, v: w.copy(v), (Keys.Copy,), icon="copy"),
        Command("copy_image", "Copy &Image", lambda w, v: w.saver.copy_image(v), ("Ctrl+Shift+C",)),
        Command(
            "find",
            "&Find",
            lambda w, _: w.toolbar.start_search(),
            (Keys.Find,),
            _has_graph,
            "search",
        ),
        Command(
            "find_next",
            "Next Match",
            lambda w, _: w.toolbar.go_to_match(1),
            ("F3",),
            lambda v: v.matches is not None,
        ),
        Command(
            "select_all",
            "Select &All, or All Matches",
            editing.select_all,
            (Keys.SelectAll,),
            _has_graph,
        ),
        None,
        Command(
            "edit_value",
            "Edit &Value",
            editing.edit_value,
            ("Ctrl+E",),
            lambda v: len(v.editable_nodes),
        ),
        Command("scale", "&Scale Cost…", editing.scale, ("Ctrl+M",), editing.can_scale),
        Command(
            "set_device",
            "Set De&vice…",
            editing.set_device,
            (),
            lambda v: _some(v) and "device" in v.node_fields,
        ),
        Command(
            "rename",
            "Re&name",
            editing.rename,
            ("F2",),
            lambda v: _one(v) or _one_device(v),
        ),
        Command(
            "as_text",
            "Edit as &Text…",
            editing.edit_as_text,
            ("Ctrl+T",),
            lambda v: (
                _one(v) or _one_device(v) or not (len(v.selection.nodes) or v.selection.devices)
            ),
        ),
        None,
        Command(
            "add_node",
            "Add Node…",
            editing.add_node,
            ("Ctrl+N",),
            lambda v: v.page == "graph" and v.node_fields,
            "add",
        ),
        Command("duplicate", "&Duplicate", editing.duplicate, ("Ctrl+D",), _some),
        Command("connect", "Connect Input…", editing.add_input, ("Ctrl+I",), _one),
        Command("disconnect", "Disconnect Input…", editing.disconnect, (), _one),
        Command(
            "remove",
            "Remove",
            editing.remove,
            (Keys.Delete,),
            lambda v: _some(v) or v.selection.edge is not None or _picked_device(v),
            "remove",
        ),
        Command(
            "join", "Remove and &Join", partial(editing.remove, join=True), ("Shift+Del",), _some
        ),
        None,
        Command("add_device", "Add Device…", add_device, (), lambda v: v.device_file),
        Command(
            "set_link",
            "Add or Change &Link…",
            set_link,
            ("Ctrl+L",),
            lambda v: v.device_file,
        ),
        Command(
            "totals",
            "Recompute Totals",
            editing.recompute_totals,
            (),
            lambda v: v.file.adapter().totals_path is not None,
        ),
    ],
    "&View": [
        _page("graph", "Alt+1"),
        _page("devices", "Alt+2"),
        _page("memory", "Alt+3"),
        None,
        _view(View.GROUPS, "Ctrl+1", _has_graph),
        _view(View.FLAT, "Ctrl+2", _has_graph),
        _view(View.HOT, "Ctrl+3", lambda v: v.column(v.cost_metric)),
        _view(
            View.NEIGHBOURHOOD,
            "Ctrl+4",
            lambda v: len(v.selection.nodes) or v.options.view is View.NEIGHBOURHOOD,
        ),
        None,
        Command(
            "open_group",
            "Open or Close Group or Function",
            lambda _, v: v.open_selection(),
            (),
            lambda v: (v.selection.group and v.is_grouped) or v.callees(),
        ),
        Command(
            "close_groups",
            "Close All Groups",
            lambda _, v: v.close_groups(),
            ("Ctrl+Shift+G",),
            lambda v: v.is_grouped and v.options.opened,
        ),
        Command(
            "regroup",
            "Regroup by Current Costs",
            lambda _, v: v.regroup(v.grouping.by_device),
            ("Ctrl+G",),
            _has_graph,
        ),
        Command(
            "by_device",
            "Group by Device",
            lambda _, v: v.regroup(not v.grouping.by_device),
            (),
            lambda v: _has_graph(v) and any(v.graph.devices.names),
            is_on=lambda _, v: v and v.grouping.by_device,
        ),
        Command(
            "back",
            "&Back to the Caller",
            lambda _, v: v.leave(),
            ("Alt+Left",),
            lambda v: v.trail,
            "back",
        ),
        None,
        Command(
            "zoom_in",
            "Zoom In",
            _camera(lambda port: port.zoom(1.4)),
            (Keys.ZoomIn, "Ctrl+="),
            _has_camera,
            "zoom_in",
        ),
        Command(
            "zoom_out",
            "Zoom Out",
            _camera(lambda port: port.zoom(1 / 1.4)),
            (Keys.ZoomOut,),
            _has_camera,
            "zoom_out",
        ),
        Command(
            "fit",
            "&Fit to Window",
            _camera(lambda port: port.fit()),
            ("Ctrl+0",),
            _has_camera,
            "fit",
        ),
        Command(
            "zoom_selection",
            "&Zoom to Selection",
            _camera(lambda port: port.zoom_to_selection()),
            ("Ctrl+9",),
            lambda v: v.page == "graph" and len(v.selection.nodes),
        ),
        None,
        "&Colour By",
        ("Heat &Scale", [_scale(key) for key in SCALES]),
        ("&Theme", [_theme(choice) for choice in theme.CHOICES]),
        "&Panels",
        Command("reset_layout", "Reset Layout", lambda w, _: w.docks.reset(), (), None),
        Command("next_tab", "Next Tab", lambda w, _: w.tabs.step(1), ("Ctrl+Tab", "Ctrl+PgDown")),
        Command(
            "previous_tab",
            "Previous Tab",
            lambda w, _: w.tabs.step(-1),
            ("Ctrl+Shift+Tab", "Ctrl+PgUp"),
        ),
    ],
    "&Analyze": [
        Command(
            "hottest",
            "Select the &Hottest Operation",
            _hottest,
            ("Ctrl+H",),
            lambda v: v.column(v.cost_metric),
        ),
        Command(
            "critical_path",
            "Critical &Path",
            _critical_path,
            ("Ctrl+K",),
            _has_times,
            "path",
            lambda _, v: v and v.shows_critical_path,
        ),
        Command(
            "problems", "Show P&roblems", lambda w, _: w.docks.focus(w.docks.problems), ("F8",)
        ),
        Command(
            "hotspots", "Show Hots&pots", lambda w, _: w.docks.focus(w.docks.hotspots), ("F7",)
        ),
        Command(
            "properties", "Show Properties", lambda w, _: w.docks.focus(w.docks.properties), ("F4",)
        ),
        None,
        Command(
            "compare",
            "&Compare with File…",
            lambda w, v: w.opener.compare(v),
            (),
            lambda v: _has_graph(v) and not v.function,
        ),
        Command(
            "compare_saved",
            "Compare with &Saved",
            lambda w, v: w.opener.compare_with_saved(v),
            (),
            lambda v: _has_graph(v) and v.file.modified and not v.function,
        ),
        Command(
            "stop_comparing",
            "Stop Comparing",
            lambda _, v: v.compare_with(None),
            (),
            lambda v: v.compared,
        ),
    ],
    "&Help": [
        Command(
            "shortcuts",
            "&Keyboard and Mouse",
            lambda w, _: help_pages.show_shortcuts(w),
            ("F1",),
            None,
        ),
        Command("about", "&About costviewer", lambda w, _: help_pages.show_about(w), (), None),
    ],
}

# Ids, with None for a separator.
CONTEXT_MENU = (
    *("open_group", "neighbourhood", "zoom_selection", "fit", None),
    *("edit_value", "scale", "set_device", "rename", "as_text", None),
    *("add_node", "duplicate", "connect", "disconnect", "remove", "join", None),
    *("add_device", "set_link", "attach_devices", None),
    *("copy", "copy_image"),
)
ROW_MENU = ("neighbourhood", "edit_value", "scale", "set_device", "rename", "remove")
