"""Evening out the input of a product before it is rounded to 8 bits.

A few of this model's channels are twenty times the size of the rest, and nearly the same for every token.
Left so, they would use up all 255 levels. So each channel is centred on its mean over a sample text, and then
smoothed. Both steps are undone in the weights and the bias, so only the rounding error changes.
"""

from dataclasses import dataclass
from typing import Self

from pii_installer.export.privacy_filter.layers import Linear
from pii_installer.onnx.builder import Array, Floats, GraphBuilder
from pii_installer.onnx.quantiser import Conditioning, Quantised, multiply, quantise, smoothing_for


@dataclass(frozen=True)
class Balance:
    """The `mean` to take from each channel, and the `conditioning` to apply to what is left."""

    mean: Floats
    conditioning: Conditioning

    @classmethod
    def fit(cls, samples: Array, weights: Floats) -> Self:
        """The balance for inputs like the rows of `samples`, which meet `weights` (`[outputs, inputs]`)."""
        mean = samples.mean(axis=0)
        return cls(mean, Conditioning(smoothing_for(samples - mean, weights)))

    def quantise(self, graph: GraphBuilder, name: str) -> Quantised:
        """Add the nodes that balance the tensor `name` of `graph`, and round it to 8 bits."""
        return quantise(graph, self.conditioning.in_graph(graph, graph.emit("Sub", name, self.mean)))

    def project(self, graph: GraphBuilder, source: Quantised, linear: Linear) -> str:
        """Add `linear` to `graph`, reading rows of what `quantise` gave."""
        product = multiply(graph, source, self.conditioning.on_weights(linear.weight))
        return graph.emit("Add", product, linear(self.mean))
