"""The released home of `fit_reward` and `judge`."""

from dred.api.fit_reward import FittedReward, fit_reward, fit_reward_job
from dred.api.judge import judge, judge_job

__all__ = ["FittedReward", "fit_reward", "fit_reward_job", "judge", "judge_job"]
