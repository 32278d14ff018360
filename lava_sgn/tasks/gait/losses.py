"""Losses on unit embeddings (windows, values). No shape depends on the data, so a GPU can replay them."""

import torch
from torch import Tensor


def batch_hard_triplet(embeddings: Tensor, people: Tensor, margin: float) -> Tensor:
    """The mean of max(0, farthest of the same person - nearest of another + margin)."""
    # Differences, not a Gram matrix, which would lose the small distances that a margin of 0.01 works on.
    distances: Tensor = torch.linalg.vector_norm(embeddings[:, None] - embeddings, dim=2)
    same = people[:, None] == people
    farthest = distances.masked_fill(~same, 0).amax(1)
    nearest = distances.masked_fill(same, torch.inf).amin(1)
    return (farthest - nearest + margin).relu().mean()


def contrastive(embeddings: Tensor, people: Tensor, temperature: float) -> Tensor:
    """The supervised contrastive loss (Khosla et al., 2020): every pair counts, not only the hardest."""
    itself = torch.eye(len(people), dtype=torch.bool, device=people.device)
    logits = embeddings @ embeddings.T / temperature
    chances = logits - logits.masked_fill(itself, -torch.inf).logsumexp(1, keepdim=True)
    same = (people[:, None] == people) & ~itself
    return -((chances * same).sum(1) / same.sum(1).clamp_min(1)).mean()
