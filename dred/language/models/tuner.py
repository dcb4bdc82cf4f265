"""A local language model that learns."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import peft
import torch
from torch import Tensor

from dred.language.models import process_group
from dred.language.models.losses import Objective, Sample
from dred.language.models.model import LanguageModel
from dred.language.models.speaking import Tuning
from dred.nn.hub import LOCK
from dred.support.errors import DredError
from dred.support.types import State, Stats

# Layers that can take no adapter: Mamba's kernels read past it, and this router returns a pair.
_UNADAPTED = {
    **{
        kind: ["out_proj"]
        for kind in ("falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h")
    },
    "llama4_text": ["router"],
}


class Tuner(LanguageModel):
    """With several processes, each keeps the optimiser's state for a share of the weights."""

    @process_group.together
    def __init__(
        self, name: str, tuning: Tuning, chooses: bool | None, threads: int, device: str, seed: int
    ):
        super().__init__(name, tuning, chooses, threads, device)
        self._adapted: Any = None
        self._original: Any = None
        if self.kind != "full":
            lora = peft.LoraConfig(
                r=tuning.rank,
                lora_alpha=tuning.alpha,
                target_modules="all-linear",
                exclude_modules=_UNADAPTED.get(self.net.config.model_type),
            )
            with LOCK, torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)  # adapters are drawn on the CPU
                self._adapted = peft.get_peft_model(self.net, lora).eval()
        self.tuned = {name: p for name, p in self.net.named_parameters() if p.requires_grad}
        self.optimiser: Any = torch.optim.Adam(self.tuned.values(), tuning.lr)
        if process_group.is_assembled():
            from torch.distributed.optim import ZeroRedundancyOptimizer

            parameters = list(self.tuned.values())
            self.optimiser = ZeroRedundancyOptimizer(parameters, torch.optim.Adam, lr=tuning.lr)

    def untuned(self) -> AbstractContextManager[object]:
        return self._adapted.disable_adapter() if self._adapted else self._as_loaded()

    @contextmanager
    def _as_loaded(self) -> Iterator[None]:
        self._original = self._original or self._load(self.net.device)[0]
        tuned, self.net = self.net, self._original
        try:
            yield
        finally:
            self.net = tuned

    def _grouped(self, samples: Sequence[Sample]) -> Iterator[list[int]]:
        """Micro-batches of places in `samples`. Choices at one prompt share its pass."""
        groups: dict[object, list[int]] = defaultdict(list)
        for place in sorted(range(len(samples)), key=lambda place: len(samples[place].prompt)):
            groups[samples[place].prompt if samples[place].options else place].append(place)
        for batch in self.batches(list(groups.values())):
            yield [place for group in batch for place in group]

    def _scores(self, samples: list[Sample], temperature: float) -> tuple[Tensor, Tensor]:
        """The log-probability of each answer's tokens, end to end, and the entropy at each."""
        if options := samples[0].options:
            rows = {
                prompt: row for row, prompt in enumerate(dict.fromkeys(s.prompt for s in samples))
            }
            logits = self.option_logits(list(rows), options)[[rows[s.prompt] for s in samples]]
            chosen = [options.index(sample.answer[0]) for sample in samples]
        else:
            logits = self.answer_logits([s.prompt for s in samples], [s.answer for s in samples])
            chosen = [token for sample in samples for token in sample.answer]
        log_p = (logits / temperature).log_softmax(1)
        return log_p[range(len(chosen)), chosen], -(log_p.exp() * log_p).sum(1)

    @process_group.together
    def log_probs(
        self, samples: Sequence[Sample], temperature: float, untuned: bool = False
    ) -> list[tuple[float, ...]]:
        found = []
        with self.working(), torch.no_grad(), self.untuned() if untuned else nullcontext():
            for places in self._grouped(samples):
                batch = [samples[place] for place in places]
                parts = self._scores(batch, temperature)[0].split([len(s.answer) for s in batch])
                found += [(p, tuple(part.tolist())) for p, part in zip(places, parts, strict=True)]
        return [values for _, values in sorted(process_group.gathered(found))]

    @process_group.together
    def step(self, samples: Sequence[Sample], objective: Objective) -> Stats:
        """One step down the mean loss of the samples' tokens."""
        tokens = sum(len(sample.answer) for sample in samples)
        totals = torch.zeros(2, device=self.net.device)
        with self.working():
            for places in self._grouped(samples):
                batch = [samples[place] for place in places]
                log_probs, entropies = self._scores(batch, objective.temperature)
                loss = objective(batch, log_probs, entropies).sum() / tokens
                loss.backward()
                totals += torch.stack([loss, entropies.sum() / tokens]).detach()
            if process_group.is_assembled():
                for p in self.tuned.values():
                    p.grad = process_group.summed(torch.zeros_like(p) if p.grad is None else p.grad)
            norm = torch.nn.utils.clip_grad_norm_(self.tuned.values(), self.tuning.max_grad_norm)
            if math.isfinite(norm):
                self.optimiser.step()
            self.optimiser.zero_grad()
        loss, entropy = process_group.summed(totals).tolist()
        return {"loss": loss, "entropy": entropy, "grad_norm": norm.item()}

    def weights(self) -> State:
        """Only those that are tuned."""
        return {name: parameter.detach().cpu().clone() for name, parameter in self.tuned.items()}

    def check(self, weights: State) -> State:
        shapes = [{name: p.shape for name, p in part.items()} for part in (weights, self.tuned)]
        if shapes[0] != shapes[1] or not all(w.isfinite().all() for w in weights.values()):
            raise DredError(f"the weights are damaged, or do not fit {self.name} under {self.kind}")
        return weights

    @process_group.together
    def load(self, weights: State, optimiser: State | None = None) -> None:
        self.net.load_state_dict(weights, strict=False)
        if optimiser is not None:
            self.optimiser.load_state_dict(optimiser)

    @process_group.together
    def _gather_optimiser(self) -> None:
        if process_group.is_assembled():
            self.optimiser.consolidate_state_dict()

    def state_dict(self) -> State:
        self._gather_optimiser()
        return {"weights": self.weights(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.load(self.check(state["weights"]), state["optimiser"])
