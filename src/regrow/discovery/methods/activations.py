"""The built-in activations, written as a user's would be."""

from regrow.discovery.definitions import Activation
from regrow.discovery.tracing import fma


def tanh(z: float) -> float:
    """Within 4e-7. A minimax rational function: it vectorises, and owes no bits to a C library."""
    zz = min(z * z, 81.0)
    above = fma(fma(fma(1.3419684e-8, zz, 2.0661164e-5), zz, 0.00349899), zz, 0.13383976)
    below = fma(fma(fma(7.804673e-7, zz, 3.2910286e-4), zz, 0.025890185), zz, 0.46717298)
    return min(max(z * fma(above, zz, 1.0) / fma(below, zz, 1.0), -1.0), 1.0)


class Identity(Activation):
    """`z`."""

    def respond(self, z: float) -> tuple[float, float]:
        return z, 1.0


class Logistic(Activation):
    """`1 / (1 + exp(-z))`."""

    def respond(self, z: float) -> tuple[float, float]:
        output = fma(0.5, tanh(0.5 * z), 0.5)
        return output, fma(-output, output, output)


class Tanh(Activation):
    """`tanh(z)`."""

    gain = 5 / 3

    def respond(self, z: float) -> tuple[float, float]:
        output = tanh(z)
        return output, fma(-output, output, 1.0)


class ReLU(Activation):
    """`max(z, 0)`."""

    gain = 2**0.5

    def respond(self, z: float) -> tuple[float, float]:
        return (z, 1.0) if z > 0.0 else (0.0, 0.0)


class SoftSign(Activation):
    """`z / (1 + abs(z))`."""

    def respond(self, z: float) -> tuple[float, float]:
        shrink = 1.0 / (1.0 + abs(z))
        return z * shrink, shrink * shrink
