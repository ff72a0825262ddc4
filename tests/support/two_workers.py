"""What each rank of the data-parallel test runs."""

from datetime import timedelta

import torch
import torch.distributed as dist

from pa_model import train
from support.tagging import NEWS, make_document, make_tiny_config

# In batches of 3 these give uneven shares, an empty share, and a batch with no entities.
DOCUMENTS = NEWS + [make_document("Rain" + " fell" * n, []) for n in (12, 13, 14)]
DEV = [make_document("Brix owns Talmo.", [("Brix", "ORG"), ("Talmo", "ORG")], [(0, "owns", 1)])]


def train_both_decoders():
    """Each model's weights, and the progress that was reported."""
    results = []
    for decoder in ("arcs", "rows"):
        reports = []
        config = make_tiny_config(
            decoder=decoder, epochs=3, batch_size=3, mention_swap=0.5, learning_rate=1e-3
        )
        model = train(DOCUMENTS, DEV, config, on_progress=reports.append)
        results.append((model.model.tagger.state_dict(), [report.metrics for report in reports]))
    return results


def run_rank(rank, directory):
    torch.set_num_threads(1)
    address = (directory / "rendezvous").as_uri()
    dist.init_process_group("gloo", address, timedelta(seconds=120), world_size=2, rank=rank)
    torch.save(train_both_decoders(), directory / f"{rank}.pt")
    dist.destroy_process_group()
