"""One bar's standard shocks, in torch. Tensors are (scenarios, symbols, ...)."""

import torch
from torch import Tensor

from synthgen.sampling.parameters import (
    BODY,
    CASES,
    CHANNEL,
    COMMON_ROW,
    FACTOR_SIGNS,
    GAP,
    GAP_IN_SUM,
    KNOT_SOFTNESS,
    KNOTS,
    OWN_ROW,
    SPLIT,
    WICKS,
    Shocks,
)

BOUNDS = {WICKS: (0.0, torch.inf), SPLIT: (-1.0, 1.0)}


def log_sizes(gap: Tensor, body: Tensor) -> Tensor:
    return torch.log(torch.stack([gap, body, body + GAP_IN_SUM * gap], -1).abs() + 0.5)


def _shared(own: Tensor, kinship: Tensor, partner: Tensor) -> Tensor:
    """Add each symbol's part of its partner's shock, which holds part of another's. Each round doubles the reach."""
    for _ in range(len(partner).bit_length()):
        if not kinship.any():
            break
        own = own + kinship * own.gather(1, partner.expand_as(own))
        kinship, partner = kinship * kinship.gather(0, partner), partner.gather(0, partner)
    return own


def combine(shocks: Shocks, share: Tensor, noise: Tensor) -> Tensor:
    """Join a past bar's factors with other bars' own shocks, then chain the fields of each symbol."""
    (_, fields, rank), rows = shocks.loadings.shape, shocks.own.shape[1]
    factors = shocks.common[(noise[:, COMMON_ROW] * len(shocks.common)).long()]
    bits = (noise[:, FACTOR_SIGNS, None] * 2 ** torch.arange(1, rank, device=noise.device)).floor() % 2
    factors[:, : BODY + 1, 1:rank] *= 2 * bits[:, None] - 1
    own = shocks.own[shocks.like, (noise[:, OWN_ROW:] * rows).long()]
    own = _shared(own * (1 - shocks.kinship**2).sqrt(), shocks.kinship, shocks.partner)

    rest = torch.einsum("bfk,nfk->bnf", factors[..., 1:rank], shocks.loadings[..., 1:])
    rest = rest + (1 - shocks.loadings.square().sum(-1)).sqrt() * factors[:, None, :, rank] * own
    values: list[Tensor] = []
    for f in range(fields):
        loading, links = shocks.loadings[:, f, 0], shocks.links[:, f]
        market = loading * share.exp() if f < CHANNEL else loading
        shock = (market * factors[:, f, :1] + rest[..., f]) / (market**2 + 1 - loading**2).sqrt()
        value = shocks.unlinked[:, f, 0] + shocks.unlinked[:, f, 1] * shock
        value = value + sum(links[:, earlier] * values[earlier] for earlier in range(f))
        if f > BODY:
            value = value + (links[:, fields:] * log_sizes(values[GAP], values[BODY])).sum(-1)
        values.append(value)
    return torch.stack(values, -1)


def squash(combined: Tensor) -> Tensor:
    return combined / (combined.abs() + KNOT_SOFTNESS)


def knot_place(x: Tensor) -> Tensor:
    return ((x + 1) * (KNOTS / 2)).clamp(0, KNOTS - 0.001)


def interpolate(table: Tensor, x: Tensor, row: Tensor) -> Tensor:
    """Read rows of the table, whose KNOTS + 1 values stand evenly from -1 to 1."""
    place, flat = knot_place(x), table.flatten()
    knot = row * (KNOTS + 1) + place.long()
    return torch.lerp(flat[knot], flat[knot + 1], place.frac())


def case_of(earlier: list[Tensor], field: int) -> Tensor:
    """Which of the field's quantile maps applies: by the size of what came before it, zero being a case apart."""
    if field == GAP:
        return torch.tensor(0)
    if field == SPLIT:
        part = 0.5 + 0.5 * earlier[BODY] / (earlier[BODY].abs() + 0.5 * earlier[WICKS] + 1e-6)
        return (part * CASES).long().clamp(0, CASES - 1)
    size = earlier[field - 1].abs() if field <= WICKS else 0.5 * (earlier[BODY].abs() + earlier[WICKS])
    return (size / (size + 1) * (CASES - 1) + 0.9999).long().clamp(0, CASES - 1)


def reshape_field(shocks: Shocks, earlier: list[Tensor], combined: Tensor) -> Tensor:
    """Give the next field its symbol's own distribution, given the fields before it."""
    field, like = len(earlier), shocks.like
    value = interpolate(shocks.quantiles[:, field], squash(combined), like * CASES + case_of(earlier, field))
    if field <= BODY:
        return value - value.clamp(-shocks.stillness[like, field], shocks.stillness[like, field])
    return value.clamp(*BOUNDS[field]) if field in BOUNDS else value


def reshape(shocks: Shocks, combined: Tensor) -> Tensor:
    fields: list[Tensor] = []
    for values in combined.unbind(-1):
        fields.append(reshape_field(shocks, fields, values))
    return torch.stack(fields, -1)
