"""One language student on the workers of a Ray cluster. Needs `pip install 'ray[train]'`.

python examples/ray_language.py WORKERS domain=frozen_lake student=grpo log_dir=/shared/runs ...

Every worker must see the same folders, so give them as absolute paths.
"""

import sys

import torch
from ray.train import ScalingConfig
from ray.train.torch import TorchTrainer

import dred


def train_on_ray(workers: int, overrides: list[str]) -> None:
    scaling = ScalingConfig(num_workers=workers, use_gpu=torch.cuda.is_available())

    def work() -> None:
        dred.train(overrides=overrides)

    TorchTrainer(work, scaling_config=scaling).fit()


if __name__ == "__main__":
    train_on_ray(int(sys.argv[1]), sys.argv[2:])
