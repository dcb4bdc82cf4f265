"""Which runs of `dred train` count as seeds of one experiment."""

from collections import defaultdict
from collections.abc import Sequence

from dred.data.runs import essential
from dred.support.components import flatten
from dred.support.files import fingerprint
from dred.support.types import Config

# Settings that change what is recorded, not what is learned.
_RECORDING = (
    "seed",
    "archive_interval",
    "screenshot_interval",
    "checkpoint_basis",
    "held_out",
    "held_out_interval",
    "held_out_levels",
    "held_out_first",
    "held_out_greedy",
)
_MOST_KEYS = 3


def experiment_labels(configs: dict[str, Config]) -> dict[str, str]:
    """Each run's method, with the settings that set it apart from other runs of that method."""
    settings = {
        name: flatten(
            {key: value for key, value in essential(config).items() if key not in _RECORDING}
        )
        for name, config in configs.items()
    }
    variants: dict[str, dict[str, Config]] = defaultdict(dict)
    for flat in settings.values():
        variants[flat["method"]][fingerprint(flat)] = flat
    labels = {}
    for method, group in variants.items():
        keys = telling_keys(list(group.values()))
        for digest, flat in group.items():
            shown = [f"{key}={flat.get(key)}" for key in keys[:_MOST_KEYS]] + [digest[:6]] * (
                len(keys) > _MOST_KEYS
            )
            labels[digest] = f"{method} ({', '.join(shown)})" if shown else str(method)
    return {name: labels[fingerprint(flat)] for name, flat in settings.items()}


def telling_keys(variants: list[Config], given: Sequence[str] = ()) -> list[str]:
    """Few keys that tell all `variants` apart: those `given`, then names and shallow keys."""
    keys = {key for flat in variants for key in flat}
    chosen = list(given)

    def kinds(used: list[str]) -> int:
        return len({str([flat.get(key) for key in used]) for flat in variants})

    for key in sorted(
        keys, key=lambda key: (key != "preset", not key.endswith(".name"), key.count("."), key)
    ):
        if kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    return chosen
