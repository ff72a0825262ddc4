"""Groups consecutive items under a cost limit."""

from collections.abc import Callable, Iterable, Iterator


def group_by_cost[T](
    items: Iterable[T], get_cost: Callable[[T], float], max_cost: float
) -> Iterator[list[T]]:
    """Yield groups that cost at most `max_cost`. An item that costs more is a group by itself."""
    group: list[T] = []
    group_cost = 0.0
    for item in items:
        cost = get_cost(item)
        if group and group_cost + cost > max_cost:
            yield group
            group, group_cost = [], 0
        group.append(item)
        group_cost += cost
    if group:
        yield group
