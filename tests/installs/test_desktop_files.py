import configparser

import pytest
from support import ROOT

pytestmark = pytest.mark.install


@pytest.fixture
def data(user):
    user.run("sh", ROOT / "packaging/linux/install.sh")
    return user.folder / "DATA"


def test_the_validators_have_no_complaint(user, data):
    assert user.run("desktop-file-validate", data / "applications/costviewer.desktop") == ""
    [metainfo] = (data / "metainfo").iterdir()
    user.run("appstreamcli", "validate", "--no-net", metainfo)


def test_a_cost_graph_leads_to_the_program_and_its_icon(data):
    # update-mime-database leaves out what it can't parse.
    globs = (data / "mime/globs").read_text().splitlines()
    [mime_type] = [line.split(":")[0] for line in globs if line.endswith(":*.cost.pb")]
    handlers = (data / "applications/mimeinfo.cache").read_text().splitlines()
    assert f"{mime_type}=costviewer.desktop;" in handlers
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(data / "applications/costviewer.desktop")
    assert (data / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").is_file()
