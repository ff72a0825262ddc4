"""Logistic regression on named features, which starts from prior weights."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from math import exp

Features = Mapping[Hashable, float]

PRIOR_VARIANCE = 0.5
_MAX_LOG_ODDS = 30.0


class Classifier:
    """Without examples the prior decides, and each example moves the weights away from it.

    Args:
        get_prior: Returns the prior weight of a feature.
        examples: Features, each with whether the candidate was correct.
    """

    def __init__(
        self, get_prior: Callable[[Hashable], float], examples: Sequence[tuple[Features, bool]]
    ) -> None:
        self._get_prior = get_prior
        self._updates: dict[Hashable, float] = {}
        if examples:
            self._updates = self._fit_updates(examples)

    def compute_probability(self, features: Features) -> float:
        return 1 / (1 + exp(min(_MAX_LOG_ODDS, -self._compute_log_odds(features))))

    def _compute_log_odds(self, features: Features) -> float:
        return sum(
            value * (self._get_prior(name) + self._updates.get(name, 0.0))
            for name, value in features.items()
        )

    def _fit_updates(self, examples: Sequence[tuple[Features, bool]]) -> dict[Hashable, float]:
        import torch

        indices: dict[Hashable, int] = {}
        cells = [
            (row, indices.setdefault(name, len(indices)), value)
            for row, (features, _) in enumerate(examples)
            for name, value in features.items()
        ]
        rows, columns, values = map(torch.tensor, zip(*cells, strict=True))
        offsets = torch.tensor([float(self._compute_log_odds(f)) for f, _ in examples])
        targets = torch.tensor([float(is_correct) for _, is_correct in examples])
        updates = torch.zeros(len(indices), requires_grad=True)
        optimizer = torch.optim.LBFGS(
            [updates], max_iter=60, history_size=8, line_search_fn="strong_wolfe"
        )

        def compute_loss() -> torch.Tensor:
            optimizer.zero_grad()
            logits = offsets.index_add(0, rows, updates.index_select(0, columns) * values)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, targets, reduction="sum"
            )
            loss = loss + updates.square().sum() / (2 * PRIOR_VARIANCE)
            loss.backward()
            return loss.detach()

        optimizer.step(compute_loss)
        return dict(zip(indices, updates.tolist(), strict=True))
