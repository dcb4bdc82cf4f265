"""What a user types, and the header of a config file, arrive as they were written."""

import tempfile
from contextlib import suppress
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given, settings
from hypothesis import strategies as st

from dred import DredError
from dred.config.overrides import from_text
from dred.config.sources import FolderSource

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@seeded
@given(st.text("aé7 \\/:[](){},='\"*?-", min_size=1, max_size=8))
def test_a_typed_path_arrives_as_it_is(text):
    text = f"a{text}a"
    assert OverridesParser.create().parse_override(from_text(f"out={text}")).value() == text


@seeded
@given(
    st.lists(st.sampled_from(["\ufeff", "\n", "\r\n", "# A title\n", "---\n", "  \n"]), max_size=3)
)
def test_a_method_files_package(before):
    with tempfile.TemporaryDirectory() as folder, suppress(DredError):
        Path(folder, "method").mkdir()
        Path(folder, "method/m.yaml").write_bytes(
            f"{''.join(before)}# @package a.b\nc: 1\n".encode()
        )
        found = FolderSource("mine", f"dred://{folder}").load_config("method/m")
        assert (found.header["package"], found.config) == ("a.b", {"c": 1})
