"""Why a network may have emitted no spike at all."""

from netx_export.network import Network
from netx_export.nodes import STATE_SHIFT, Cuba


def explain_silence(network: Network) -> str:
    """The likely cause and its remedy. Only the first layer is examined, since all others depend on it."""
    first = network.populations[0]
    name, projections, scale = first.name, network.into(first.name), 2**STATE_SHIFT
    if projections and all(projection.weight is None for projection in projections):
        return (
            f'Layer "{name}" takes the inputs as its drive, and in SLAYER that drive is {scale} times the '
            f"input. Multiply the inputs by {scale}, after applying the Input block's weight and bias if it "
            "has them, and pass --input-bits."
        )
    if not any(projection.weight is not None and projection.weight.any() for projection in projections):
        return f'All the weights of layer "{name}" are 0. Train or export it again.'
    threshold = f" of {first.neuron.threshold:,}" if isinstance(first.neuron, Cuba) else ""
    return (
        f'Layer "{name}" never reached its threshold{threshold}. Check that the inputs are not all 0, and '
        "that they are scaled as in training."
    )
