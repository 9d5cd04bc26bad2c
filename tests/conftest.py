import os

import pytest
import torch

# Tests run two at a time, each on one core, and so do the commands they start.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def nothing_falls_back_to_eager(caplog):
    """It would only be slower, so no other assertion would notice."""
    yield
    assert not [record for record in caplog.get_records("call") if record.name.endswith("compiled")]


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param
