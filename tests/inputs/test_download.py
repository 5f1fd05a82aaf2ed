"""The IAP download, against a loopback server."""

import hashlib
import os
import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from iap_archive import LAT, LON, IapArchive, surface

import moorage
from moorage.data import iap, transfer
from moorage.data.download import checksums, fetch_month

MONTHS = ["1950-01", "1950-02", "1950-03"]
BOX = (-10, 65, 99, -78)
TEMPERATURE = iap.PRODUCTS["temperature"]
COBE = Path(os.environ["MOORAGE_DATA"]) / "cobe_sst2_npac.nc" if os.environ.get("MOORAGE_DATA") else None


@pytest.fixture
def archive(tmp_path):
    with IapArchive(tmp_path, MONTHS, COBE) as server:
        yield server


@pytest.fixture
def fetch(archive, tmp_path):
    def run(month="1950-02", product=TEMPERATURE, **options):
        out = tmp_path / "cache" / f"{product.var}_{month}.nc"
        options = {"depth": 1, "region": BOX, "retries": 2, "timeout": 0.5, "backoff": 0, **options}
        fetch_month(archive.root, product.pattern, product.var, month, out, **options)
        return out

    return run


def assert_holds(files, months, var="temp"):
    field = moorage.open_field(files)
    assert [str(time)[:7] for time in field.time.values] == months
    box = np.ix_((LAT >= -10) & (LAT <= 65), (LON >= 99) & (LON <= 282))
    np.testing.assert_array_equal(field, [surface(var, month, COBE)[box] for month in months])


def test_the_papers_span_is_1980_files():
    assert [len(iap.months(product.first, product.last)) for product in iap.PRODUCTS.values()] == [996, 984]


@pytest.mark.parametrize("product", iap.PRODUCTS.values())
def test_months_are_cut_down_and_their_sources_checksummed(archive, fetch, product):
    files = [fetch(month, product) for month in MONTHS]
    assert_holds(files, MONTHS, product.var)
    sources = [archive.folder / iap.month_path(product.pattern, month) for month in MONTHS]
    assert list(checksums(files)["sha256"]) == [hashlib.sha256(s.read_bytes()).hexdigest() for s in sources]
    assert sorted(files[0].parent.iterdir()) == files
    assert files[0].stat().st_size < 100_000


@pytest.mark.parametrize("fault", ["drop", "truncate", "stall", "html", 500, 503])
def test_a_passing_fault_ends_with_the_right_data(archive, fetch, fault):
    archive.fail("month_02", fault)
    assert_holds(fetch(), ["1950-02"])
    assert len(archive.requests) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("truncate", "truncated"),
        ("html", "HTML page"),
        (503, "in 3 attempts: the server answered 503"),
        (403, "403"),
        (404, r"404.*change sst\.root or sst\.pattern"),
        ("wrong_month", "holds 1950-01, not 1950-02"),
    ],
)
def test_a_lasting_fault_names_the_url_and_leaves_nothing(archive, fetch, tmp_path, fault, message):
    archive.fail("month_02", fault, times=9)
    with pytest.raises((OSError, ValueError), match=rf"{archive.root}.*month_02\.nc.*{message}"):
        fetch(config_key="sst")
    assert not list((tmp_path / "cache").iterdir())


def test_a_broken_transfer_resumes_for_as_long_as_it_gets_further(archive, fetch):
    archive.fail("month_02", "drop", times=2)
    assert_holds(fetch(retries=0), ["1950-02"])
    assert [header is None for header in archive.ranges] == [True, False, False]


def test_a_server_that_ignores_range_is_read_from_the_start(archive, fetch):
    archive.honours_range = False
    archive.fail("month_02", "drop")
    assert_holds(fetch(), ["1950-02"])
    archive.fail("month_03", "drop", times=9)
    with pytest.raises(OSError, match="connection failed or broke"):
        fetch("1950-03")


@pytest.mark.parametrize(
    "etag", [lambda body: f'"{hashlib.sha1(body).hexdigest()}"', lambda body: 'W/"same"']
)
def test_two_versions_of_a_file_are_never_spliced(archive, fetch, etag):
    archive.etag = etag
    archive.fail("month_02", "replace")
    source = archive.folder / iap.month_path(TEMPERATURE.pattern, "1950-02")
    assert checksums([fetch()])["sha256"].item() == hashlib.sha256(source.read_bytes()).hexdigest()


def test_a_file_that_may_still_be_changing_is_not_resumed(archive, fetch):
    os.utime(archive.folder / iap.month_path(TEMPERATURE.pattern, "1950-02"), (4e9, 4e9))
    archive.fail("month_02", "drop")
    assert_holds(fetch(), ["1950-02"])
    assert archive.ranges == [None, None]


def test_short_parts_add_up(archive, fetch):
    archive.most_bytes = 50_000
    archive.fail("month_02", "drop")
    assert_holds(fetch(retries=0), ["1950-02"])
    assert None not in archive.ranges[1:]


@pytest.mark.parametrize("time", [0, 1, 2, np.nan, 9.96921e36])
def test_the_month_comes_from_the_attributes_where_time_does_not_give_it(archive, fetch, time):
    with netCDF4.Dataset(archive.folder / iap.month_path(TEMPERATURE.pattern, "1950-02"), "a") as file:
        file["time"][:] = time
    assert_holds(fetch(), ["1950-02"])


def test_waits_double_and_honour_retry_after(archive, fetch, monkeypatch):
    monkeypatch.setattr(transfer, "sleep", (waits := []).append)
    archive.fail("month_02", 429)
    archive.fail("month_02", 503, times=2)
    assert_holds(fetch(retries=3, backoff=0.25), ["1950-02"])
    assert waits == [1, 0.5, 1]


def test_a_rerun_fetches_only_what_is_missing_or_asked_for_differently(archive, fetch):
    fetch("1950-01"), fetch("1950-03")
    archive.requests.clear()
    assert_holds([fetch(month) for month in MONTHS], MONTHS)
    assert [iap.month_in_name(path) for path in archive.requests] == ["1950-02"]
    assert moorage.open_field(fetch(depth=None, region=None), depth="all").shape == (1, 180, 360, 3)


def test_the_users_own_folder_is_only_read(archive, fetch, tmp_path):
    own = tmp_path / "own" / "temperature"
    own.mkdir(parents=True)
    whole, cut = (
        Path(shutil.copy(archive.folder / iap.month_path(TEMPERATURE.pattern, m), own)) for m in MONTHS[:2]
    )
    cut.write_bytes(cut.read_bytes()[:5000])
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in (whole, cut)}
    assert_holds([fetch(month, folder=own.parent) for month in MONTHS[::2]], MONTHS[::2])
    assert len(archive.requests) == 1
    with pytest.raises(ValueError, match=f"{cut} is truncated"):
        fetch(folder=own.parent)
    assert {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in own.iterdir()} == before


def test_whole_files_are_kept_on_request(archive, fetch, tmp_path):
    fetch(keep=tmp_path / "kept")
    relative = iap.month_path(TEMPERATURE.pattern, "1950-02")
    assert (tmp_path / "kept" / relative).read_bytes() == (archive.folder / relative).read_bytes()
