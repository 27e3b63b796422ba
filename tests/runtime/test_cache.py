import os
import tempfile

import pytest

from tidemine.runtime.cache import cache_folder


@pytest.fixture
def private(tmp_path, monkeypatch):
    """The place that a user without a home is given."""
    for name in ("TIDEMINE_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", os.devnull)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"tidemine-{os.getuid()}"


def test_without_a_home_kernels_are_kept_in_a_private_temporary_folder(private):
    assert cache_folder("a") == cache_folder("a") == private / "a"
    assert private.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_could_write_or_swap_is_not_used(private, tmp_path):
    private.mkdir()
    private.chmod(0o777)
    assert cache_folder("a") is None
    private.chmod(0o700)
    tmp_path.chmod(0o777)
    assert cache_folder("a") is None
    tmp_path.chmod(0o1777)
    assert cache_folder("a")
    private.symlink_to(private.rename(tmp_path / "elsewhere"))
    assert cache_folder("a") is None


def test_a_folder_of_another_user_is_not_used(private, monkeypatch):
    other = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: other)
    assert cache_folder("a") is None
