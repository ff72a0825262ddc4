import pytest
import torch
from support.two_workers import run_rank, train_both_decoders


def test_two_workers_compute_what_one_does(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(run_rank, args=(tmp_path,), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    for (weights, metrics), (expected_weights, expected) in zip(
        first, train_both_decoders(), strict=True
    ):
        torch.testing.assert_close(weights, expected_weights, atol=1e-4, rtol=0)
        assert metrics == [pytest.approx(step, rel=1e-4) for step in expected]
