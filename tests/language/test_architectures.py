"""Tiny random models of many kinds, against their own forward pass on one prompt at a time."""

import json

import numpy as np
import peft
import pytest
import tokenizers
import torch
import transformers

from dred import DredError
from dred.language.models.losses import Objective, Sample
from dred.language.models.speaking import Sampling, Tuning
from dred.language.students.base import load_tuner
from dred.language.students.workflows import said

PROMPTS = [
    "A rule.\nice hole\nMove:",
    "A longer rule.\n the goal is up and left\nMove:",
    "no lines:",
]
MOVES = ("left", "down", "right", "up")
SIZES = {"vocab_size": 260, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
SIZES |= {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": None}
HEADS = {"intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2}
LINEAR = HEADS | {"layer_types": ["linear_attention", "full_attention"], "head_dim": 16}
LINEAR |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
LINEAR |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
EXPERTS = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 8}
MAMBA = {"mamba_n_heads": 4, "mamba_d_state": 4, "mamba_chunk_size": 8}
ATTENTION = {
    "llama": HEADS,
    "granite": HEADS | {"logits_scaling": 8.0},
    "cohere": HEADS | {"logit_scale": 0.25},
    "gemma2": HEADS | {"head_dim": 16, "final_logit_softcapping": 1.5, "sliding_window": 12},
    "phi": HEADS,  # a bias
    "mistral": HEADS | {"sliding_window": 12},
    "qwen3_moe": HEADS | EXPERTS,
    "gpt2": {"num_attention_heads": 2},
    "bloom": {"num_attention_heads": 2},
}
HYBRID = {
    "lfm2": HEADS | {"layer_types": ["conv", "full_attention"]},
    "qwen3_next": LINEAR | EXPERTS | {"shared_expert_intermediate_size": 8},
    "qwen3_5_text": LINEAR,
    "falcon_h1": HEADS | MAMBA | {"mamba_d_ssm": 32, "lm_head_multiplier": 0.5},
    "mamba": {"state_size": 4},
    "rwkv": {},  # takes no mask
}


def byte_tokenizer(template="<start> $A"):
    letters = ["<end>", "<start>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    raw = tokenizers.Tokenizer(tokenizers.models.BPE({c: n for n, c in enumerate(letters)}, []))
    raw.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    raw.decoder = tokenizers.decoders.ByteLevel()
    raw.post_processor = tokenizers.processors.TemplateProcessing(
        template, special_tokens=[("<end>", 0), ("<start>", 1)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=raw, bos_token="<start>", eos_token="<end>"
    )


def saved(folder, kind="llama", seed=0, tokenizer=None):
    if kind not in transformers.CONFIG_MAPPING:
        pytest.skip(f"this transformers has no {kind}")
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **SIZES, **(ATTENTION | HYBRID)[kind])
    net = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, parameter in net.named_parameters():
        if name.endswith(".bias"):  # they start at 0, which would hide them
            torch.nn.init.normal_(parameter, std=0.3)
    net.save_pretrained(folder)
    (tokenizer or byte_tokenizer()).save_pretrained(folder)
    return net


def loaded(folder, answer="choice", **tuning):
    return load_tuner(str(folder), Tuning(**tuning), answer, 1, "cpu")


@torch.no_grad()
def own_logits(net, text, more=()):
    """[tokens, vocabulary], with the start token."""
    return net(torch.tensor([[*byte_tokenizer().encode(text), *more]]), use_cache=False).logits[0]


def assert_chooses_as(model, net):
    options = model.options(MOVES)
    own = torch.stack([own_logits(net, prompt)[-1, list(options)] for prompt in PROMPTS])
    found = torch.tensor(model.choose(PROMPTS, options)).float()
    torch.testing.assert_close(found.log_softmax(1), own.log_softmax(1), atol=2e-4, rtol=0)


@pytest.mark.parametrize("kind", ATTENTION | HYBRID)
def test_move_probabilities_are_the_models_own_and_can_be_tuned(tmp_path, kind):
    net, model = saved(tmp_path, kind), loaded(tmp_path, lr=1e-3)
    assert model.kind == ("lora" if kind in HYBRID else "last_token")
    assert_chooses_as(model, net)
    options = model.options(MOVES)
    samples = [Sample(prompt, options[:1], options) for prompt in PROMPTS]
    first, second = (model.step(samples, Objective())["loss"] for _ in range(2))
    assert second < first


@pytest.mark.parametrize("kind", ATTENTION | HYBRID)
def test_written_answers_are_the_models_own(tmp_path, kind):
    net, model = saved(tmp_path, kind), loaded(tmp_path, "reasoning")
    answers = model.write([[said("user", p)] for p in PROMPTS], Sampling(0, 4), [0, 1, 2])
    scored = model.log_probs([Sample(a.prompt, a.tokens) for a in answers], 1.0)
    for answer, found in zip(answers, scored, strict=True):
        own = own_logits(net, answer.prompt, answer.tokens[:-1])[-len(answer.tokens) :]
        likeliest = own.log_softmax(1).max(1)
        assert answer.tokens == tuple(likeliest.indices.tolist())
        assert found == pytest.approx(likeliest.values.tolist(), abs=2e-4)


@pytest.mark.parametrize("kind", ATTENTION | HYBRID)
def test_a_model_that_chooses_completes_plain_text_as_it_would_alone(tmp_path, kind):
    net, model = saved(tmp_path, kind), loaded(tmp_path, lr=0.01)
    for prompt, answer in zip(
        PROMPTS, model.complete(PROMPTS, Sampling(0, 4), [0] * 3), strict=True
    ):
        likeliest = own_logits(net, prompt, answer.tokens[:-1])[-len(answer.tokens) :].argmax(1)
        assert answer.tokens == tuple(likeliest.tolist())
    model.step([Sample(prompt, (5, 6, 7)) for prompt in PROMPTS], Objective())
    answers = model.complete(PROMPTS, Sampling(0, 4), [0] * 3)  # by the policy that is now tuned
    with torch.no_grad():
        scored = model.answer_logits(PROMPTS, [answer.tokens for answer in answers])
    assert scored.argmax(1).tolist() == [token for answer in answers for token in answer.tokens]


def test_a_hybrid_model_refuses_last_token(tmp_path):
    saved(tmp_path, "lfm2")
    with pytest.raises(DredError, match="key-value cache"):
        loaded(tmp_path, kind="last_token")


def test_a_folder_whose_model_changed_shares_no_cache_with_the_old_one(tmp_path):
    for seed in (0, 1):
        net = saved(tmp_path, seed=seed)
        assert_chooses_as(loaded(tmp_path), net)


def test_a_prompt_gets_the_tokenizers_start_and_not_its_end(tmp_path):
    net = saved(tmp_path, tokenizer=byte_tokenizer("<start> $A <end>"))
    assert_chooses_as(loaded(tmp_path), net)


@pytest.fixture
def adapted(tmp_path):
    """An adapter in `tmp_path / "sft"`, with no tokenizer of its own."""
    saved(tmp_path / "base")
    lora = peft.LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False)
    base = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    net = peft.get_peft_model(base, lora).eval()
    net.save_pretrained(tmp_path / "sft")
    return net


@pytest.mark.parametrize("kind", ["last_token", "lora", "full"])
def test_an_adapter_is_the_policy_that_tuning_starts_from(tmp_path, adapted, kind):
    model = loaded(tmp_path / "sft", kind=kind, lr=0.01)
    assert_chooses_as(model, adapted)
    options = model.options(MOVES)
    assert model.step([Sample(PROMPTS[0], options[:1], options)], Objective())["grad_norm"] > 0
    with model.untuned():
        assert_chooses_as(model, adapted)


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.parametrize("end", ["lm_head", "embed_tokens"])
def test_an_adapter_of_one_end_of_a_tied_model_leaves_the_other(tmp_path, end):
    saved(tmp_path / "base", "gemma2")
    base = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    assert base.lm_head.weight is base.model.embed_tokens.weight
    net = peft.get_peft_model(base, peft.LoraConfig(target_modules=[end])).eval()
    for name, parameter in net.named_parameters():
        if "lora_" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    net.save_pretrained(tmp_path / "sft")
    assert_chooses_as(loaded(tmp_path / "sft"), net)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("sft/adapter_config.json", {"base_model_name_or_path": "/no/such/base"}, "/no/such/base"),
        ("sft/adapter_config.json", {"target_modules": ["embed_tokens"]}, "adapter keys"),
        ("base/config.json", {"num_hidden_layers": 3}, "no weights for model.layers.2"),
    ],
)
def test_a_model_that_does_not_load_whole_is_refused(tmp_path, adapted, file, change, cause):
    path = tmp_path / file
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(DredError, match=cause):
        loaded(tmp_path / "sft")


def test_loading_leaves_the_hosts_logging_as_it_was(tmp_path):
    saved(tmp_path)
    transformers.logging.set_verbosity_warning()
    loaded(tmp_path)
    assert transformers.logging.get_verbosity() == transformers.logging.WARNING


def test_small_steps_in_bfloat16_add_up(tmp_path):
    saved(tmp_path)
    moved, samples = {}, [Sample(PROMPTS[1], (5, 6, 7))]
    for dtype in ("float32", "bfloat16"):
        model = loaded(tmp_path, "reasoning", kind="full", lr=1e-5, dtype=dtype)
        before = model.weights()
        for _ in range(3):
            model.step(samples, Objective())
        steps = [(w - before[name]).flatten() for name, w in model.weights().items()]
        moved[dtype] = torch.cat(steps).numpy()
    assert np.corrcoef(*moved.values())[0, 1] > 0.9
    assert not np.array_equal(*moved.values())  # the passes were in bfloat16


@pytest.mark.parametrize(
    ("on_system", "text"),
    [
        ("[{{ m.content }}]", "<start>[Rules.]Board."),
        ("{{ raise_exception('System role not supported') }}", "<start>Rules.\n\nBoard."),
        ("", "<start>Rules.\n\nBoard."),
    ],
)
def test_the_rules_reach_a_model_with_or_without_a_system_role(tmp_path, on_system, text):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = (
        "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}"
        + on_system
        + "{% else %}{{ m.content }}{% endif %}{% endfor %}"
    )
    saved(tmp_path, tokenizer=tokenizer)
    model = loaded(tmp_path, "reasoning")
    assert model.render([said("system", "Rules."), said("user", "Board.")]) == text
    assert model.rendered_tokens(text).count(tokenizer.bos_token_id) == 1
