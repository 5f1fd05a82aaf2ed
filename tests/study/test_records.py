import json
from pathlib import Path

import pytest

from moorage.errors import InputError
from moorage.study.jobs.convert import convert_to_zarr
from moorage.study.paths import expand
from moorage.study.records import FoldData

SAVED = Path(__file__).parent / "fixtures" / "noise-v1.json"


def test_a_saved_noise_gives_the_demos_faults_and_a_later_format_is_refused(tmp_path):
    store = str(tmp_path / "ostia.zarr")
    convert_to_zarr(expand("package:iris_sample_data/sample_data/ostia_monthly.nc"), selection={}, out=store)
    data = FoldData.open(store, SAVED)
    train, test = (record["surface_temperature"] for record in (data.train, data.test))
    assert (len(train), len(test)) == (42, 12)
    assert (abs(train) < 5).sum() / train.count() == pytest.approx(0.2, abs=0.005)
    assert 10 < test.min() < test.max() < 35

    (tmp_path / "later.json").write_text(json.dumps(json.loads(SAVED.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="another version"):
        FoldData.open(store, tmp_path / "later.json")
