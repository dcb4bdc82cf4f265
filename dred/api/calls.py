"""What the verbs share."""

from typing import Any

from dred.config.loader import Loader
from dred.core.protocols import Domain
from dred.core.spaces import World, refuse_class_or_environment
from dred.support.errors import DredError


def has_world(domain: object) -> bool:
    """False for a level space alone, which says nothing of how a level is played."""
    return domain is None or isinstance(domain, str | World)


def split_domain(domain: Any) -> tuple[dict[str, Any], Any]:
    """The keyword that brings a domain's suites and defaults, and the object if one was given."""
    if domain is None or isinstance(domain, str):
        return {"domain": domain} if domain else {}, None
    refuse_class_or_environment(domain)
    known = domain.name in Loader().options("domain")
    return {"domain": domain.name if known else "parts/unlisted"}, domain


def split_world(domain: Domain | str | None, verb: str) -> tuple[dict[str, Any], Domain | None]:
    """`split_domain`, for a verb that plays or draws levels."""
    refuse_class_or_environment(domain)
    if not has_world(domain):
        raise DredError(
            f"{verb} needs a domain such as GymDomain: a {type(domain).__name__} cannot be played "
            "or drawn"
        )
    return split_domain(domain)
