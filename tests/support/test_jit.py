"""The cache of compiled kernels."""

import os
import shutil
import subprocess
import sys


def test_a_kernel_follows_a_change_in_one_that_it_calls_and_needs_no_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    header = "from dred.support.jit import kernel\n"
    (tmp_path / "outer.py").write_text(f"{header}from inner import f\n@kernel\ndef g(): return f()")

    def result(value, **environment):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef f(): return {value}")
        command = [sys.executable, "-B", "-c", "import outer; print(outer.g())"]
        return int(subprocess.check_output(command, cwd=tmp_path, env=os.environ | environment))

    assert [result(1), result(2)] == [1, 2]
    # Files where the cache folders would be, since permissions do not stop root.
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    assert (
        result(3, HOME=str(tmp_path / "inner.py"), XDG_CACHE_HOME=str(tmp_path / "inner.py")) == 3
    )
