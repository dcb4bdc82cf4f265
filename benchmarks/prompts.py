"""What a curriculum on a million prompts costs, in CPU time and in memory beyond the table's."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import dred

PROMPTS, STEPS, GROUPS, GROUP_SIZE = 1_000_000, 500, 64, 8
_WORDING = (
    "Work the problem out step by step, and check each step before you go on. Put the final "
    "answer, and nothing else, on a line of its own.\nA shop sells "
)


def write(path: str) -> None:
    """Conversations that ask for sums. Row n has numbers of n % 8 + 1 digits."""
    ids = np.arange(PROMPTS)
    a, b = np.random.default_rng(0).integers(10 ** (ids % 8), 10 ** (ids % 8 + 1), (2, PROMPTS))
    first, second, answer = (pa.array(numbers).cast(pa.string()) for numbers in (a, b, a + b))
    texts = pc.binary_join_element_wise(
        _WORDING, first, " pears and ", second, " plums. How many fruits does it sell?", ""
    )
    turns = pa.StructArray.from_arrays([pa.repeat("user", PROMPTS), texts], ["role", "content"])
    prompts = pa.ListArray.from_arrays(np.arange(PROMPTS + 1), turns)
    table = pa.table({"id": ids, "prompt": prompts, "answer": answer})
    with pa.ipc.new_stream(path, table.schema) as file:
        file.write_table(table, 1000)


def megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(table: datasets.Dataset) -> None:
    before, began = megabytes(), time.process_time()
    curriculum = dred.Curriculum(levels=table)
    print(f"prepare: {time.process_time() - began:.1f} s, {megabytes() - before:.0f} MB more")
    rng, varied, began = np.random.default_rng(0), [], time.process_time()
    for _ in range(STEPS):
        batch = curriculum.sample(GROUPS, distinct=True)
        chances = np.clip(1.5 - np.array([item["id"] % 8 for item in batch.items]) / 2, 0, 1)
        returns = rng.random((GROUPS, GROUP_SIZE)) < chances[:, None]
        curriculum.report(batch.ids, returns=returns, lengths=np.ones(GROUPS))
        curriculum.figures()
        varied.append(np.mean(returns.any(1) != returns.all(1)))
    each = (time.process_time() - began) / STEPS
    print(f"a step of {GROUPS} groups: {1000 * each:.1f} ms; {np.mean(varied):.2f} are not flat")
    for name in ("first", "later"):
        began = time.process_time()
        curriculum.state_dict()
        print(f"the state for a {name} checkpoint: {time.process_time() - began:.1f} s")
    print(f"the process's peak, with the table: {megabytes():.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Another process makes the table, so that its memory hides none of the curriculum's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write, f"{folder}/prompts.arrow").result()
        measure(datasets.Dataset.from_file(f"{folder}/prompts.arrow"))
