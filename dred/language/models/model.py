"""A local language model that chooses among tokens, or writes."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from torch import Tensor

from dred.language.models import process_group
from dred.language.models.prefixes import Prefix, Prefixes, Tokens
from dred.language.models.speaking import Answer, Message, Sampling, Tuning
from dred.nn.hub import LOCK, load_pretrained
from dred.support.errors import DredError
from dred.support.types import Array

T = TypeVar("T")
SMALL = 10**9
"""Below so many parameters a model's free reasoning is seldom usable."""


@cache
def _prefixes(*_model: str) -> Prefixes:
    """Shared by all copies of a model, such as a policy and its critic."""
    return Prefixes()


class _Draw:
    """Gumbel noise from each row's own seed, after which the likeliest token is a sample."""

    def __init__(self, seeds: Sequence[int], device: torch.device):
        self.streams = [torch.Generator(device).manual_seed(int(seed)) for seed in seeds]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        pairs = zip(scores, self.streams, strict=True)
        noise = [torch.empty_like(row).exponential_(generator=stream) for row, stream in pairs]
        return scores - torch.stack(noise).log()


class LanguageModel:
    """`chooses` says whether it will only choose among tokens; None leaves that to its size."""

    def __init__(self, name: str, tuning: Tuning, chooses: bool | None, threads: int, device: str):
        self.name, self.tuning, self.threads = name, tuning, threads
        self.net, self.tokenizer = self._load(device)
        self.chooses = self.net.num_parameters() < SMALL if chooses is None else chooses
        self.kind = tuning.kind
        if self.kind == "auto":
            self.kind = "last_token" if self.chooses else "lora"
        if self.kind == "last_token" and not self.chooses:
            raise DredError("student.tuning.kind=last_token needs student.answer=choice")
        self.micro_batch = tuning.micro_batch or (64 if self.kind == "last_token" else 8)

    def _load(self, device: str) -> tuple[Any, Any]:
        net, tokenizer = load_pretrained(self.name, "AutoModelForCausalLM", dtype=self.tuning.dtype)
        return net.to(device), tokenizer

    def untuned(self) -> AbstractContextManager[object]:
        """While it is entered, the model is as it was loaded."""
        return nullcontext()

    @contextmanager
    def working(self) -> Iterator[None]:
        with LOCK:
            before = torch.get_num_threads()
            torch.set_num_threads(self.threads)
            try:
                yield
            finally:
                torch.set_num_threads(before)

    def batches(self, items: Sequence[T], size: int = 0) -> Iterator[Sequence[T]]:
        """This process's share of `items`, in micro-batches."""
        mine, size = process_group.share(items), size or self.micro_batch
        return (mine[start : start + size] for start in range(0, len(mine), size))

    def tokens(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def options(self, words: Sequence[str]) -> Tokens:
        """A token for each word: the first in which they differ."""
        spelled = [self.tokens(f" {word}") for word in words]
        columns = enumerate(zip(*spelled, strict=False))
        shared = next((place for place, tokens in columns if len(set(tokens)) > 1), 0)
        options = tuple(token for tokens in spelled for token in tokens[shared : shared + 1])
        if len(set(options)) < len(words):
            raise DredError(
                f"{self.name} has no distinct tokens for {', '.join(words)}: set "
                "student.answer=reasoning"
            )
        return options

    def render(self, conversation: list[Message]) -> str:
        """The text after which the assistant's answer comes."""
        opening = conversation[-1]["content"] if conversation[-1]["role"] == "assistant" else ""
        asked = conversation[:-1] if opening else conversation
        if self.tokenizer.chat_template is None:
            return "".join(f"{m['role']}: {m['content']}\n" for m in asked) + f"assistant:{opening}"
        text = self.tokenizer.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
        return f"{text}{opening}"

    def padded(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        """The model's inputs for rows that end together."""
        width, device = max(map(len, rows)), self.net.device
        ids = torch.tensor([(0,) * (width - len(row)) + row for row in rows], device=device)
        mask = torch.tensor([[0] * (width - len(r)) + [1] * len(r) for r in rows], device=device)
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        return {"input_ids": ids, "attention_mask": mask, "position_ids": positions}

    def _split(self, prompt: str) -> Prefix:
        head, newline, rest = prompt.partition("\n")
        first, others = self.tokens(head + newline), self.tokens(rest)
        return (first, others) if len(others) > 1 else (first[:1], first[1:] + others)

    def option_logits(self, prompts: Sequence[str], options: Tokens) -> Tensor:
        """[prompts, options]. The rest of the vocabulary is never worked out."""
        decoder, split = self.net.base_model, list(map(self._split, prompts))
        if self.kind == "last_token":
            held = _prefixes(self.name, self.tuning.dtype, str(self.net.device))
            states = held.last_states(decoder, self.untuned, split)
        else:
            inputs = self.padded([head + rest for head, rest in split])
            states = decoder(**inputs, use_cache=False).last_hidden_state[:, -1]
        return (states @ self.net.get_output_embeddings().weight[list(options)].T).float()

    @process_group.together
    def choose(self, prompts: Sequence[str], options: Tokens) -> Array:
        """`option_logits` as an array, for any number of prompts."""
        order = np.argsort([len(prompt) for prompt in prompts], kind="stable")  # for less padding
        with self.working(), torch.no_grad():
            batches = self.batches([prompts[row] for row in order])
            rows = [row for batch in batches for row in self.option_logits(batch, options).tolist()]
        return np.array(process_group.gathered(rows)).reshape(-1, len(options))[np.argsort(order)]

    @process_group.together
    def write(
        self, conversations: Sequence[list[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]:
        requests = list(zip(map(self.render, conversations), seeds, strict=True))
        with self.working():
            batches = self.batches(requests, 4 * self.micro_batch)
            return process_group.gathered(
                [a for batch in batches for a in self._write(batch, sampling)]
            )

    def _write(self, requests: Sequence[tuple[str, int]], sampling: Sampling) -> list[Answer]:
        context = getattr(self.net.config, "max_position_embeddings", sampling.context_tokens)
        room = min(context, sampling.context_tokens) - sampling.answer_tokens
        prompts = [self.tokens(prompt) for prompt, _ in requests]
        answers = [Answer("", error="the conversation is too long")] * len(requests)
        if not (fitting := [row for row, prompt in enumerate(prompts) if len(prompt) <= room]):
            return answers
        steps = transformers.LogitsProcessorList()
        if sampling.temperature:
            steps.append(transformers.TemperatureLogitsWarper(sampling.temperature))
            steps += [transformers.TopKLogitsWarper(sampling.top_k)] if sampling.top_k else []
            steps += [transformers.TopPLogitsWarper(sampling.top_p)] if sampling.top_p < 1 else []
            steps.append(_Draw([requests[row][1] for row in fitting], self.net.device))
        inputs = self.padded([prompts[row] for row in fitting])
        ends = {self.tokenizer.eos_token_id, *np.ravel(self.net.generation_config.eos_token_id)}
        ends = {int(token) for token in ends if token is not None}
        written = self.net.generate(
            inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            max_new_tokens=sampling.answer_tokens,
            logits_processor=steps,
            do_sample=False,
            repetition_penalty=1.0,  # a model's own would differ from the policy that is tuned
            eos_token_id=sorted(ends) or None,
            pad_token_id=min(ends, default=0),
        )[:, inputs["input_ids"].shape[1] :]
        for row, tokens in zip(fitting, written.tolist(), strict=True):
            length = next((k + 1 for k, token in enumerate(tokens) if token in ends), None)
            text = self.tokenizer.decode(tokens[:length], skip_special_tokens=True)
            answers[row] = Answer(
                text, length is None, "", requests[row][0], tuple(tokens[:length])
            )
        return answers
