"""A transformer of two layers, taught the tasks in part, so that GRPO has something to build on."""

import re
import string
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from experiments.prompts.tasks import rows

# The fixed wording of a question is one token, and all else is spelled out.
_PHRASES = [
    "State the final answer to the following arithmetic problem: ",
    "Solve the following multiplication: ",
    ". Give only the result as your final answer.",
    "Spell this word backward (example: sun -> nus): ",
    *(" + ", " - ", " * ", " ="),
]
_STEPS, _BATCH, _EXAMPLES, _RARER = 175, 64, 15_000, 1.5


def _tokenizer() -> Any:
    phrases = [phrase.lower() for phrase in _PHRASES]
    tokens = ["<end>", "<pad>", "?", *phrases, *"-", *string.digits, *string.ascii_lowercase]
    core = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, "?"))
    pieces = "|".join([*map(re.escape, phrases), "."])
    core.normalizer = normalizers.Lowercase()
    core.pre_tokenizer = pre_tokenizers.Split(Regex(pieces), "isolated")
    core.decoder = decoders.Fuse()
    core.post_processor = processors.TemplateProcessing("$0 ?", special_tokens=[("?", 2)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<pad>", padding_side="left"
    )


def teach(folder: Path) -> None:
    """Supervised training, in which an example is the rarer the longer its answer is."""
    torch.manual_seed(0)
    tokenizer, examples = _tokenizer(), rows("train", _EXAMPLES, seed=1000)
    sizes = {"hidden_size": 48, "intermediate_size": 96, "num_attention_heads": 4}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        bos_token_id=None,
        eos_token_id=0,
        pad_token_id=1,
        initializer_range=0.08,
        rope_theta=30.0,
        **sizes,
    )
    model = transformers.LlamaForCausalLM(config)
    prompts = tokenizer([row["prompt"] for row in examples]).input_ids
    answers = tokenizer([row["answer"] + "<end>" for row in examples], add_special_tokens=False)
    pairs = list(zip(prompts, answers.input_ids, strict=True))
    weights = np.array([_RARER ** -max(len(answer), 4) for _, answer in pairs])
    kinds = np.unique([row["task"] for row in examples], return_inverse=True)[1]
    weights /= np.bincount(kinds, weights)[kinds]
    draws = np.random.default_rng(0).choice(len(pairs), (_STEPS, _BATCH), p=weights / weights.sum())
    matrices = [w for name, w in model.named_parameters() if "proj" in name]
    others = [w for name, w in model.named_parameters() if "proj" not in name]
    optimizers = [
        torch.optim.Muon(matrices, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, fused=True),
    ]
    for step, drawn in enumerate(draws):
        batch = [pairs[row] for row in drawn]
        width = max(len(p) + len(a) for p, a in batch)
        tokens = torch.tensor([(p + a + [1] * width)[:width] for p, a in batch])
        labels = torch.tensor([([-100] * len(p) + a + [-100] * width)[:width] for p, a in batch])
        model(tokens, labels=labels, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 1e-2 * min(1, 2 - 2 * step / _STEPS)
            optimizer.step()
        model.zero_grad()
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
