#!/bin/sh
# Adds costviewer to the desktop's menu and file types: install.sh [DATA_FOLDER]
set -eu
here=$(dirname "$0")
data=${1:-${XDG_DATA_HOME:-$HOME/.local/share}}

install -D -m 644 -t "$data/applications" "$here/costviewer.desktop"
install -D -m 644 -t "$data/icons/hicolor/scalable/apps" "$here/../../resources/icons/costviewer.svg"
install -D -m 644 -t "$data/metainfo" "$here"/*.metainfo.xml
install -D -m 644 -t "$data/mime/packages" "$here/costviewer.xml"
update-mime-database "$data/mime"
update-desktop-database "$data/applications"
