import pytest
import torch
from pytorch_metric_learning import losses, miners, reducers
from torch.nn import functional

from lava_sgn.tasks.gait.losses import batch_hard_triplet, contrastive


def their_triplet(embeddings, people):
    loss = losses.TripletMarginLoss(0.01, reducer=reducers.MeanReducer())
    return loss(embeddings, people, miners.BatchHardMiner()(embeddings, people))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda *batch: batch_hard_triplet(*batch, margin=0.01), their_triplet),
        (lambda *batch: contrastive(*batch, temperature=0.1), losses.SupConLoss(0.1)),
    ],
)
def test_losses_and_gradients_are_pytorch_metric_learnings(ours, theirs):
    torch.manual_seed(0)
    people = torch.arange(6).repeat(4)
    # Near enough to their person's centre that only some triplets are inside the margin.
    raw = (torch.randn(6, 9)[people] + 0.5 * torch.randn(24, 9)).double().requires_grad_()
    found, expected = (loss(functional.normalize(raw), people) for loss in (ours, theirs))
    assert expected > 0.01
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, raw), torch.autograd.grad(expected, raw))


def test_equal_embeddings_cost_the_margin_and_leave_the_gradient_finite():
    embeddings = torch.ones(4, 1, requires_grad=True)
    loss = batch_hard_triplet(embeddings, torch.tensor([0, 0, 1, 1]), 0.01)
    loss.backward()
    assert loss.item() == pytest.approx(0.01) and embeddings.grad.isfinite().all()
