"""Updates the weights: the optimizer, its schedule, and the moving average."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from math import inf, isfinite

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import get_ema_multi_avg_fn

from pa_model.errors import ModelError
from pa_model.models.supervised.tagger import Tagger
from pa_model.text.examples import Example
from pa_model.training import distributed

WARMUP_FRACTION = 0.1
AVERAGED_FRACTION = 0.1
"""The moving average of the weights spans about this fraction of the steps so far."""
MAX_GRADIENT_NORM = 5.0


class Optimization:
    """Trains `tagger`. `averaged_tagger` has the moving average of its weights."""

    def __init__(self, tagger: Tagger, step_count: int, completed_steps: int = 0) -> None:
        config = tagger.config
        self.tagger, self.step = tagger.train(), completed_steps
        frozen = {id(p): p for p in tagger.parameters() if not p.requires_grad}
        self.averaged_tagger = deepcopy(tagger, frozen).eval().to(tagger.runtime.device)
        self._weights = {
            "current": _get_trained_weights(tagger),
            "average": _get_trained_weights(self.averaged_tagger),
            "best": [weight.detach().clone() for weight in _get_trained_weights(tagger)],
        }
        self._parallel_tagger = distributed.wrap_data_parallel(tagger)
        self._loss_sum = torch.zeros((), device=tagger.runtime.device)

        is_adamw = config.optimizer == "adamw"
        self._max_gradient_norm = MAX_GRADIENT_NORM if is_adamw else inf
        pretrained_rates = tagger.encoder.get_learning_rates()
        groups: dict[float, list[nn.Parameter]] = defaultdict(list)
        self._parameters = [p for p in tagger.parameters() if p.requires_grad]
        for parameter in self._parameters:
            groups[pretrained_rates.get(parameter, config.learning_rate)].append(parameter)
        self._optimizer = torch.optim.Adam(
            [{"params": parameters, "lr": rate} for rate, parameters in groups.items()],
            weight_decay=config.weight_decay,
            decoupled_weight_decay=is_adamw,
            fused=True,
        )
        self._scheduler = LambdaLR(
            self._optimizer,
            lambda step: _get_rate_factor(completed_steps + step, step_count) if is_adamw else 1.0,
        )

    def run_step(self, examples: Sequence[Example], window_count: int) -> None:
        """Take one step on a global batch, whose loss is averaged over `window_count` windows."""
        shard = distributed.get_local_shard(examples)
        # A rank with an empty shard must still take part in the exchange of gradients.
        batch = self.tagger.collate_examples(shard or examples[:1])
        loss = self._parallel_tagger(self.tagger.runtime.copy_to_device(batch)) * bool(shard)
        (loss * (distributed.get_world_size() / window_count)).backward()
        norm = nn.utils.clip_grad_norm_(self._parameters, self._max_gradient_norm, foreach=True)
        # A gradient that is not finite makes the sum NaN, without a host read in each step.
        self._loss_sum += loss.detach() + 0 * norm
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._scheduler.step()
        self.step += 1
        update_average = get_ema_multi_avg_fn(1 - 1 / max(1.0, AVERAGED_FRACTION * self.step))
        update_average(self._weights["average"], self._weights["current"], self.step)

    def pop_loss_sum(self) -> float:
        """Return the loss of all ranks since the last call.

        Raises:
            ModelError: Training has diverged.
        """
        distributed.all_reduce_sum(self._loss_sum)
        if not isfinite(loss_sum := float(self._loss_sum)):
            raise ModelError("training diverged; lower `learning_rate` and train again")
        self._loss_sum.zero_()
        return loss_sum

    def store_best_weights(self) -> None:
        _copy_weights(self._weights["average"], self._weights["best"])

    def restore_best_weights(self) -> None:
        """Set `averaged_tagger` to the weights of the last `store_best_weights`."""
        _copy_weights(self._weights["best"], self._weights["average"])

    def get_state(self) -> dict[str, Tensor]:
        state = {
            f"optimizer/{index}/{name}": tensor
            for index, tensors in self._optimizer.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        for kind, weights in self._weights.items():
            state |= {f"{kind}/{index}": weight for index, weight in enumerate(weights)}
        return {name: tensor.detach().to("cpu", copy=True) for name, tensor in state.items()}

    def load_state(self, state: dict[str, Tensor]) -> None:
        for kind, weights in self._weights.items():
            _copy_weights([state.pop(f"{kind}/{index}") for index in range(len(weights))], weights)
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in state.items():
            _, index, name = key.split("/")
            moments[int(index)][name] = tensor
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})


def _get_trained_weights(tagger: Tagger) -> list[Tensor]:
    # Not detached views, which go stale when cuDNN moves an LSTM's weights into a new buffer.
    return [parameter for parameter in tagger.parameters() if parameter.requires_grad]


@torch.no_grad()
def _copy_weights(sources: Sequence[Tensor], targets: Sequence[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _get_rate_factor(step: int, step_count: int) -> float:
    """Return the factor of a linear warmup and a linear decay to zero."""
    warmup_steps = max(1.0, WARMUP_FRACTION * step_count)
    decay = (step_count - step) / max(1.0, step_count - warmup_steps)
    return min(1.0, (step + 1) / warmup_steps, decay)
