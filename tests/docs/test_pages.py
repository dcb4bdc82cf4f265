"""Every command and Python block of the README and the task pages, run at a small size."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, blocks

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent

# What a page takes its reader to have already.
PROMPTS = """
import datasets, trl
model, steps = os.environ["TINY_MODEL"], 3
rows = [{"prompt": "left " * (1 + n), "topic": "ab"[n % 2], "answer": "up"} for n in range(80)]
dataset = datasets.Dataset.from_list(rows)
args = trl.GRPOConfig(
    "trl", max_steps=2, max_completion_length=4, num_generations=4, bf16=False, report_to="none"
)
def reward(completions, **_): return [len(text) % 2 for text in completions]
def correct(completions, answer, **_): return [a in text for text, a in zip(completions, answer)]
def my_generator(seed, task, **knobs): return f"{task} {knobs}", str(seed)
tidy = reward
def generate(rows, n): return [range(n) for _ in rows]
def judge(rows, completions): return [[k % 2 for k in group] for group in completions]
def update(*_): pass
"""
SIMULATORS = """
import dred, gymnasium, numpy as np, ray
maps, weights = np.arange(200.0).reshape(50, 4), None
curriculum = dred.Curriculum(levels=maps)
batched = gymnasium.make_vec("CartPole-v1", 8, "vector_entry_point")
batched.next_maps, under_way = np.zeros((8, 4)), curriculum.sample(8)
def play(*given):
    rows = np.arange(64).reshape(8, 8)
    return (rows, rows % 2, 1 + rows, rows > 9) if len(given) == 2 else 1.0
"""
GIVEN = {"wrappers": "import gymnasium\n", "prompts": PROMPTS, "many-workers": SIMULATORS}
SMALLER = {"500_000": "41_000", "1_000_000": "20_000", "100_000": "1", "range(1000)": "range(20)"}
SHORT_RUNS = """dred() {
    case $1 in
        train) command dred "$@" preset=smoke ;;
        *) command dred "$@" ;;
    esac
}
"""
# The wheel's own test installs it, and these tests are part of `make test-slow`.
SETTING_UP = ("pip install", "make test")
QUICKSTART = f"make -f '{ROOT}/Makefile' -o .venv/.core BIN='{BIN}' QUICKSTART_PRESET=smoke"


def run(command, folder, **variables):
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path} | variables, check=True)


def page(name):
    return ROOT / ("" if name == "README" else "docs") / f"{name}.md"


@pytest.mark.parametrize(
    ("name", "then"),
    [
        ("README", "assert 'frontier' in open('report/index.html', encoding='utf-8').read()"),
        ("own-trainer", "assert curriculum.table()['visits'].sum() == 8"),
        (
            "own-environment",
            "assert curriculum.domain.make().reset()[0] == 0 and len(scores) == 1\n"
            "assert len(dred.Curriculum(domain, 'dr').sample(2)) == 2",
        ),
        ("spaces", "assert sum(5 < len(item) < 15 for item in curriculum.sample(400).items) > 140"),
        ("wrappers", "assert curriculum.steps > 10_000 and info['learn'].all()"),
        ("prompts", "assert len(table) == 80 and os.path.exists('curriculum.pt')"),
        ("tiles", "assert len(new) == 500 and os.path.exists('sokoban.png')"),
        ("many-workers", "envs.reset(); assert batched.next_maps.any() and shared.stats"),
    ],
    ids=lambda text: text.split()[0],
)
def test_python(name, then, tmp_path, tiny_model):
    if name in ("tiles", "wrappers"):  # the others must run outside a clone
        (tmp_path / "examples").symlink_to(ROOT / "examples")
    code = blocks(page(name), "python")
    for large, small in SMALLER.items():
        code = code.replace(large, small)
    program = f"import os\n{GIVEN.get(name, '')}{code}{then}"
    run([sys.executable, "-c", program], tmp_path, TINY_MODEL=tiny_model)


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("README", ["results/quickstart_model.csv", "results/model.csv", "watch/*.gif"]),
        ("own-environment", ["new.csv", "results/*.gif"]),
        ("tiles", ["samples.xsb", "report/index.html"]),
        ("mazes", ["results/model.csv", "results/keys_model.csv"]),
        ("tutorial", ["paper/figures/learning_by_steps.pdf", "results/*.gif"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_commands(name, made, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shutil.copytree(ROOT / "pretrained", tmp_path / "pretrained")
    shorter = "" if name == "tutorial" else SHORT_RUNS  # its own runs are short
    lines = blocks(page(name), "sh").splitlines(keepends=True)
    script = "".join(line for line in lines if not line.startswith(SETTING_UP))
    run(["bash", "-ec", shorter + script.replace("make quickstart", QUICKSTART)], tmp_path)
    assert all(list(tmp_path.glob(pattern)) for pattern in made)
