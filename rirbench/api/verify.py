"""`verify`: whether a method keeps the contract."""

from collections.abc import Iterator

from ..core.cases import expand
from ..core.registry import Plugins, registry_with
from ..running import contract


def verify(
    method: str,
    *,
    task: str | None = None,
    suite: str | None = None,
    device: str = "auto",
    plugins: Plugins = (),
) -> Iterator[tuple[str, str, str]]:
    """Yield each check in words, its outcome ("ok", "skipped" or "FAILED") and a reason."""
    registry = registry_with(plugins)
    if task is None and suite is None:
        task = registry.variant(method).method.task
    own_task, definition = registry.task_and_suite(task, suite)
    variant, case = registry.variant(method, own_task.name), expand(own_task, definition)[0]
    for check, outcome, reason in contract.verify(own_task, variant, case, device):
        yield f"{variant.label} {check}", outcome, reason
