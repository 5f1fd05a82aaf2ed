import pytest
from simulated_ocean import ocean

from moorage.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="session")
def sst_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("field") / "sst.nc"
    ocean().to_netcdf(path)
    return path


@pytest.fixture(scope="session")
def plan(sst_file, tmp_path_factory):
    """Four sensors, learnt from the first eight of the ten years."""
    folder = tmp_path_factory.mktemp("plan")
    assert main(["fit", str(sst_file), "--end", "2007", "--sensors", "4", "--out", str(folder)]) == 0
    return folder
