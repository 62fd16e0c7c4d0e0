import gc

import pytest


@pytest.fixture(autouse=True, scope="module")
def _imports_left_out_of_garbage_collection():
    """torch, timm and transformers make a million objects, which each collection would walk."""
    gc.freeze()
    yield
    gc.unfreeze()
