"""The released home of Cave Escape's Gymnasium environments."""

from dred.integrations.cave_escape import CaveEscapeEnv as CaveEscapeEnv
from dred.integrations.cave_escape import CaveEscapeVectorEnv as CaveEscapeVectorEnv
