"""The recipe of a Cave Escape dataset."""

from dred.core.levels import Levels
from dred.core.recipes import Quota
from dred.domains.gridworld.recipe import LayoutRecipe
from dred.domains.minigrid.metrics import measure


class CaveRecipe(LayoutRecipe):
    """Layouts with a goal, the moss and lava of the tile rules, and a start."""

    domain_name = "minigrid"

    def candidates(self, quota: Quota, start: int, stop: int) -> Levels:
        made = super().candidates(quota, start, stop)
        return made.with_info(**measure(made.data))
