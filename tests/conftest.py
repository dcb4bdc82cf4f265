import os

import numpy as np
import pytest

# Most tests compare runs bit for bit, which holds on a CPU. `make test-gpu` runs those for CUDA.
if not os.environ.get("DRED_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("DGLBACKEND", "pytorch")
os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
}

from helpers import CONF, recipe

from dred import CaveEscape
from dred.cli.main import COMMANDS, main
from dred.nn.devices import tune_process

tune_process()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def domain():
    return CaveEscape(actions=3)


@pytest.fixture(scope="session")
def caves():
    """Sixteen levels of each training structure."""
    from dred import Levels

    made = recipe(train=16, test=0)
    return Levels.concatenate(
        [
            made.candidates(q, 0, q.levels).with_info(structure=q.structure)
            for q in made.quotas()
            if q.levels
        ]
    )


class Shell:
    """Runs command lines in this process, with datasets and VAEs shared between tests."""

    def __init__(self, roots, capsys):
        self.roots, self.capsys = roots, capsys

    def arguments(self, line, *more):
        command, *rest = line.split()
        shared = {"threads": 1, "datasets_root": self.roots / "datasets"}
        if command in COMMANDS and "pretrained_root" in (CONF / f"{command}.yaml").read_text():
            shared |= {"pretrained_root": self.roots / "pretrained", "preset": "smoke"}
        given = [*rest, *map(str, more)]
        typed = {word.lstrip("-").partition("=")[0] for word in given}
        return [command, *(f"{k}={v}" for k, v in shared.items() if k not in typed), *given]

    def __call__(self, line, *more):
        status = main(self.arguments(line, *more))
        self.out, self.err = self.capsys.readouterr()
        assert status == 0, self.err
        return self.out

    def fails(self, line, *more):
        """The one line of error that the command must end with."""
        status = main(self.arguments(line, *more))
        self.out, self.err = self.capsys.readouterr()
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert status == 1
        assert errors == self.err.splitlines()[-1:]
        assert "Traceback" not in self.err
        return errors[0]


@pytest.fixture(scope="session")
def roots(tmp_path_factory):
    return tmp_path_factory.mktemp("roots")


@pytest.fixture
def cli(roots, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dred.support.components._module_folders", [])  # each command adds its own
    return Shell(roots, capsys)


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of a report's other parts. Its figures take many seconds."""
    monkeypatch.setattr("dred.reports.page.all_figures", lambda *_: {})
    monkeypatch.setattr("dred.evaluation.information._MOST_ITERATIONS", 2)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with a random language model of two layers, and a tokenizer of its own."""
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    words = "left down right up forward good bad east west north south one two three four Move: ice"
    pairs = ByteLevelBPETokenizer()
    pairs.train_from_iterator([f" {words} hole edge goal"] * 4, 400, special_tokens=["<end>"])
    folder = tmp_path_factory.mktemp("tiny")
    pairs.save(str(folder / "tokenizer.json"))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"),
        eos_token="<end>",
        pad_token="<end>",
        model_input_names=["input_ids", "attention_mask"],  # Transformers 4 would add token types
    )
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}\n{% endfor %}"
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 8192}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.15, **sizes, **heads
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
