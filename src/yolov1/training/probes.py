"""Ridge regression from a student's map to its teacher's, so the student needs no more weights.

A probe is fitted to earlier batches. Fitted to the present one, it would know that batch's few
pictures by heart, and ask little of the student.
"""

import torch
from torch import Tensor
from torch.nn import functional

type Probes = dict[str, Tensor]
"""By name, running means of the products that each regression is solved from."""

_RIDGE = 0.01
_FORGETTING = 0.1  # of the earlier batches, at each new one


def distance(own: Tensor, seen: Tensor, probes: Probes, name: str) -> Tensor:
    """The mean cosine distance of `seen` from what `own` predicts. Updates the probe."""
    own, seen = (maps.permute(0, 2, 3, 1).flatten(0, 2).float() for maps in (own, seen))
    own = own - own.mean(0)
    with torch.no_grad():
        products = own.T @ torch.cat([own, seen], dim=1)
        earlier = probes.get(name, products).to(own.device)
        probes[name] = earlier.lerp(products, _FORGETTING)
        gram, cross = earlier.tensor_split([own.shape[1]], dim=1)
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-6)
        weights = torch.linalg.solve_ex(gram, cross).result
    return (seen.norm(dim=1) - (functional.normalize(own @ weights) * seen).sum(1)).mean()
