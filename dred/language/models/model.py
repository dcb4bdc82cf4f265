"""A local language model that chooses among tokens, or writes."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from operator import add
from typing import Any, TypeVar

import jinja2
import numpy as np
import torch
import transformers
from torch import Tensor

from dred.language.models import frozen, process_group
from dred.language.models.forward import Tokens, computing, generate, ignores_padding, last_logits
from dred.language.models.prefixes import Prefix, prefixes_of
from dred.language.models.speaking import Answer, Message, Sampling, Tuning, without_system_role
from dred.nn.hub import load_pretrained, quietly
from dred.support.errors import DredError, first_line
from dred.support.messages import warn
from dred.support.types import Array

T = TypeVar("T")
SMALL = 10**9
"""Below so many parameters a model's free reasoning is seldom usable."""


class _Draw:
    """Gumbel noise from each row's own seed, after which the likeliest token is a sample."""

    def __init__(self, seeds: Sequence[int], device: torch.device):
        self.streams = [torch.Generator(device).manual_seed(int(seed)) for seed in seeds]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        pairs = zip(scores, self.streams, strict=True)
        noise = [torch.empty_like(row).exponential_(generator=stream) for row, stream in pairs]
        return scores - torch.stack(noise).log()


class LanguageModel:
    """`chooses` says whether it is asked in plain text, and not in conversations.

    Such a model chooses among tokens, or `completes` a text. None leaves that to its size.
    """

    def __init__(self, name: str, tuning: Tuning, chooses: bool | None, threads: int, device: str):
        self.name, self.tuning, self.threads = name, tuning, threads
        self.net, self.tokenizer = self._load(device)
        self.chooses = self.net.num_parameters() < SMALL if chooses is None else chooses
        self.prefixes = None
        if self.chooses and tuning.kind in ("auto", "last_token"):
            with self.working():
                self.prefixes = prefixes_of(self.net)
        self.kind = tuning.kind
        if self.kind == "auto":
            self.kind = "last_token" if self.prefixes else "lora"
        if self.kind == "last_token" and not self.chooses:
            raise DredError("student.tuning.kind=last_token needs student.answer=choice")
        if self.kind == "last_token" and not self.prefixes:
            raise DredError(
                f"student.tuning.kind=last_token needs a plain key-value cache in every layer, "
                f"which {name} has not: set student.tuning.kind=lora"
            )
        self.micro_batch = tuning.micro_batch or (64 if self.kind == "last_token" else 8)
        self._warned = False

    def _load(self, device: str) -> tuple[Any, Any]:
        dtype = "float32" if self.tuning.kind == "full" else self.tuning.dtype
        net, tokenizer = load_pretrained(self.name, "AutoModelForCausalLM", dtype=dtype)
        # A model's own penalties and beams would make it write by another policy than is tuned.
        ends = net.generation_config.eos_token_id
        net.generation_config = transformers.GenerationConfig(eos_token_id=ends)
        frozen.speed_up(net)
        return net.to(device), tokenizer

    def untuned(self) -> AbstractContextManager[object]:
        """While it is entered, the model is as it was loaded."""
        return nullcontext()

    @contextmanager
    def working(self) -> Iterator[None]:
        with quietly():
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

    @cached_property
    def _start(self) -> Tokens:
        """What the tokenizer puts before any text, such as a BOS token."""
        bare, whole = self.tokens("a"), self.tokenizer.encode("a")
        return tuple(whole[: whole.index(bare[0])])

    @cached_property
    def _pads(self) -> bool:
        return ignores_padding(self.net)

    def rendered_tokens(self, prompt: str) -> Tokens:
        """Of a plain text, or one from `render`. A chat template writes its own start."""
        templated = self.tokenizer.chat_template and not self.chooses
        return (() if templated else self._start) + self.tokens(prompt)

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
        if not self.tokenizer.chat_template:
            return "".join(f"{m['role']}: {m['content']}\n" for m in asked) + f"assistant:{opening}"
        try:
            text = self._templated(asked if self._has_system_role else without_system_role(asked))
        except jinja2.TemplateError as error:
            raise DredError(f"{self.name}'s chat template refuses: {first_line(error)}") from error
        return f"{text}{opening}"

    def _templated(self, conversation: list[Message]) -> str:
        template = self.tokenizer.apply_chat_template
        return str(template(conversation, tokenize=False, add_generation_prompt=True))

    @cached_property
    def _has_system_role(self) -> bool:
        """Some templates refuse a system message, and some leave it out."""
        trial = [{"role": "system", "content": "<rules>"}, {"role": "user", "content": "board"}]
        try:
            return "<rules>" in self._templated(trial)
        except jinja2.TemplateError:
            return False

    def logits(self, rows: Sequence[Tokens], counts: Sequence[int]) -> Tensor:
        """[sum(counts), vocabulary], after each row's last `counts` tokens."""
        with computing(self.net, self.tuning.dtype):
            return last_logits(self.net, rows, counts)

    def _split(self, prompt: str, row: Tokens) -> Prefix:
        """About at the end of the first line. Any place gives the same logits."""
        head, newline, _ = prompt.partition("\n")
        line = len(self._start) + len(self.tokens(head + newline))
        place = line if line < len(row) - 1 else 1
        return row[:place], row[place:]

    def answer_logits(self, prompts: Sequence[str], answers: Sequence[Tokens]) -> Tensor:
        """[tokens, vocabulary], before each token of the answers."""
        rows, given = list(map(self.rendered_tokens, prompts)), [a[:-1] for a in answers]
        if self.prefixes:
            return self.prefixes.logits(
                self.net, self.untuned, [*map(self._split, prompts, rows)], given
            )
        return self.logits([*map(add, rows, given)], [*map(len, answers)])

    def option_logits(self, prompts: Sequence[str], options: Tokens) -> Tensor:
        """[prompts, options]."""
        rows = [self._start + self.tokens(prompt) for prompt in prompts]
        if (longest := max(map(len, rows))) > self._context:
            raise DredError(
                f"a prompt has {longest} tokens, and {self.name} reads {self._context}: try "
                "student.view=words"
            )
        if not self.prefixes:
            return self.logits(rows, [1] * len(rows))[:, list(options)]
        split = list(map(self._split, prompts, rows))
        return self.prefixes.logits(self.net, self.untuned, split)[:, list(options)]

    @cached_property
    def _context(self) -> float:
        """The most tokens that the model reads. A recurrent one names no limit."""
        config = self.net.config.get_text_config()
        return getattr(config, "max_position_embeddings", None) or np.inf

    @process_group.together
    def choose(self, prompts: Sequence[str], options: Tokens) -> Array:
        """`option_logits` as an array, for any number of prompts."""
        order = np.argsort([len(prompt) for prompt in prompts], kind="stable")  # for less padding
        with self.working(), torch.no_grad():
            batches = self.batches([prompts[row] for row in order])
            rows = [row for batch in batches for row in self.option_logits(batch, options).tolist()]
        return np.array(process_group.gathered(rows)).reshape(-1, len(options))[np.argsort(order)]

    def write(
        self, conversations: Sequence[list[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]:
        return self.complete(list(map(self.render, conversations)), sampling, seeds)

    @process_group.together
    def complete(
        self, prompts: Sequence[str], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Answer]:
        requests = list(zip(prompts, seeds, strict=True))
        with self.working(), computing(self.net, self.tuning.dtype):
            size = self.micro_batch if self.prefixes else 4 * self.micro_batch
            batches = self.batches(requests, size if self._pads else 1)
            mine = [answer for batch in batches for answer in self._write(batch, sampling)]
        answers = process_group.gathered(mine)
        if not self._warned and any(answer.error for answer in answers):
            self._warned = True
            warn(
                f"a conversation and its answer_tokens pass context_tokens or what {self.name} "
                "reads: each such one gets no answer, and ends its episode unsolved"
            )
        return answers

    def _write(self, requests: Sequence[tuple[str, int]], sampling: Sampling) -> list[Answer]:
        room = min(self._context, sampling.context_tokens) - sampling.answer_tokens
        prompts = [self.rendered_tokens(prompt) for prompt, _ in requests]
        answers = [Answer("", error="the conversation is too long")] * len(requests)
        if not (fitting := [row for row, prompt in enumerate(prompts) if len(prompt) <= room]):
            return answers
        steps = transformers.LogitsProcessorList()
        if sampling.temperature:
            steps.append(transformers.TemperatureLogitsWarper(sampling.temperature))
            steps += [transformers.TopKLogitsWarper(sampling.top_k)] if sampling.top_k else []
            steps += [transformers.TopPLogitsWarper(sampling.top_p)] if sampling.top_p < 1 else []
            steps.append(_Draw([requests[row][1] for row in fitting], self.net.device))
        rows = [prompts[row] for row in fitting]
        ends = {self.tokenizer.eos_token_id, *np.ravel(self.net.generation_config.eos_token_id)}
        ends = {int(token) for token in ends if token is not None}
        cache = {}
        if self.prefixes:
            split = [self._split(requests[row][0], prompts[row]) for row in fitting]
            cache = self.prefixes.cache(self.net, self.untuned, split)
        written = generate(
            self.net,
            rows,
            max_new_tokens=sampling.answer_tokens,
            logits_processor=steps,
            eos_token_id=sorted(ends) or None,
            pad_token_id=min(ends, default=0),
            **cache,
        )[:, max(map(len, rows)) :]
        for row, tokens in zip(fitting, written.tolist(), strict=True):
            length = next((k + 1 for k, token in enumerate(tokens) if token in ends), None)
            text = self.tokenizer.decode(tokens[:length], skip_special_tokens=True)
            answers[row] = Answer(
                text, length is None, "", requests[row][0], tuple(tokens[:length])
            )
        return answers
