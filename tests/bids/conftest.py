import polars as pl
import pytest

from turncoat.bids.read.loading import SAMPLE


@pytest.fixture(scope="session")
def sample():
    return pl.read_csv(SAMPLE)


@pytest.fixture(scope="session")
def real(data):
    if not (data / "bids").is_dir():
        pytest.skip(f"real bid logs are not in {data / 'bids'}; set TURNCOAT_DATA")
    return data / "bids"
