from concurrent.futures import ThreadPoolExecutor

import pytest

from flowcall.exceptions import ConfigurationError
from flowcall.settings import Settings
from flowcall_cli.local.data_folder import kept_secret, with_local_key


def test_commands_that_start_together_agree_on_one_private_key(tmp_path):
    path = tmp_path / "new" / "key"
    with ThreadPoolExecutor(8) as threads:
        [key] = set(threads.map(kept_secret, [path] * 32))
    assert len(key) == 64
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode & 0o077 == 0


def test_a_key_that_is_set_is_used_and_none_is_made(tmp_path):
    settings = with_local_key(Settings(data_dir=tmp_path, key="k" * 32))
    assert [key.get_secret_value() for key in settings.key] == ["k" * 32]
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_made_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigurationError, match="FLOWCALL_DATA_DIR"):
        with_local_key(Settings(data_dir=tmp_path / "file" / "below"))
