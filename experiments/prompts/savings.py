"""Two savings of CPU time that every sampler gets. Neither changes what is sampled or learned."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _logits(model: Any, fed: Tensor, mask: Tensor, cache: list[Tensor]) -> Tensor:
    """Of a Llama's next token. A small one spends most of its own `forward` on other things.

    `fed` is the last columns of what `mask` covers, and `cache` grows by their keys and values.
    """
    body, (count, width), total = model.get_decoder(), fed.shape, mask.shape[1]
    places = torch.arange(total - width, total)[:, None]
    seen = mask[:, None, None] & (torch.arange(total) <= places)
    states = body.embed_tokens(fed)
    angles = places * body.rotary_emb.inv_freq.float()
    cos = angles.cos().repeat(1, 2).to(states.dtype)
    sin = torch.cat([-angles.sin(), angles.sin()], 1).to(states.dtype)
    for number, layer in enumerate(body.layers):
        own, normed = layer.self_attn, layer.input_layernorm(states)
        query, key, value = (
            project(normed).view(count, width, -1, own.head_dim).transpose(1, 2)
            for project in (own.q_proj, own.k_proj, own.v_proj)
        )
        query, key = (x * cos + x.roll(own.head_dim // 2, -1) * sin for x in (query, key))
        new = torch.stack([key, value])
        cache[number : number + 1] = [torch.cat([*cache[number : number + 1], new], 3)]
        key, value = cache[number]
        read = functional.scaled_dot_product_attention(query, key, value, seen, enable_gqa=True)
        states = states + own.o_proj(read.transpose(1, 2).flatten(2))
        states = states + layer.mlp(layer.post_attention_layernorm(states))
    return model.lm_head(body.norm(states[:, -1])).float()


@torch.inference_mode()
def complete(
    model: Any, prompts: list[list[int]], end: int, tokens: int, greedy: bool = False
) -> list[list[int]]:
    """Up to `tokens` after each prompt. Rows that agree so far share one pass through the model."""
    width = max(map(len, prompts))
    padded = torch.tensor([[-1] * (width - len(prompt)) + prompt for prompt in prompts])
    distinct, branch = padded.unique(dim=0, return_inverse=True)
    fed, mask = distinct.clamp(min=0), distinct >= 0
    rows, written = torch.arange(len(prompts)), torch.full((len(prompts), tokens), -1)
    cache: list[Tensor] = []
    for place in range(tokens):
        logits = _logits(model, fed, mask, cache)[branch]
        chosen = logits.argmax(1) if greedy else logits.softmax(1).multinomial(1)[:, 0]
        written[rows, place], goes_on, words = chosen, chosen != end, logits.shape[1]
        if not goes_on.any():
            break
        rows = rows[goes_on]
        pairs, branch = (branch * words + chosen)[goes_on].unique(return_inverse=True)
        parents, fed = pairs // words, (pairs % words)[:, None]
        cache = [held.index_select(1, parents) for held in cache]
        mask = functional.pad(mask[parents], (0, 1), value=True)
    return [[token for token in row if token >= 0] for row in written.tolist()]


def rollouts(prompts: list[str], trainer: Any) -> dict[str, Any]:
    """For TRL's `rollout_func`."""
    tokenizer, tokens = trainer.processing_class, trainer.args.max_completion_length
    asked = tokenizer(prompts).input_ids
    written = complete(trainer.model, asked, tokenizer.eos_token_id, tokens)
    return {"prompt_ids": asked, "completion_ids": written, "logprobs": None}


def condensed(batch: dict[str, Any]) -> dict[str, Any]:
    """Equal rows as one, and none with no advantage.

    The gradient stays the same under TRL's defaults: one iteration, no KL term, and a loss that is
    divided by `num_items_in_batch`.
    """
    names = ["prompt_ids", "prompt_mask", "completion_ids", "completion_mask"]
    parts = [batch[name] for name in names]
    rows, owners = torch.cat(parts, 1).unique(dim=0, return_inverse=True)
    advantages = torch.zeros(len(rows)).index_add(0, owners, batch["advantages"])
    kept = advantages != 0
    kept[0] |= not kept.any()
    merged = dict(zip(names, rows[kept].split([part.shape[1] for part in parts], 1), strict=True))
    return batch | merged | {"advantages": advantages[kept]}


class Condensing:
    """Goes before a GRPO trainer among a class's bases."""

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        return super()._compute_loss(model, condensed(inputs))  # type: ignore[misc]
