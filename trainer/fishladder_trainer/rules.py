"""The arithmetic of training, as scalar functions that each device compiles for itself.

None calls another, and none may overflow 64 bits.
"""

import math

import numpy as np

Float = np.float32
ZERO, ONE, TWO = Float(0), Float(1), Float(2)

# A sample is four int64: occupancy, two of piece codes as in a shard, and these fields.
SAMPLE_WORDS = 4
TARGET_ONE = 0xFFFF  # The low 16 bits: the expected score for the side to move.
TURN_BIT, MAY_MIRROR_BIT, OUTCOME_BIT, KINGS_BIT = 16, 17, 18, 20

# The gradient of each accumulator is rounded to 14 bits. Integer sums do not depend on their
# order, so the weights do not depend on how threads share the work.
GRADIENT_SCALE, GRADIENT_LIMIT = Float(2**14), Float(2**13 - 1)
INPUT_LIMIT = Float(1.94)  # 65 weights of this size, times 255, fit 16 bits.
TIE_BREAK = Float(1 / 128)  # Makes rounding a tail's activation agree with the engine's shift.

MEAN_DECAY, SQUARE_DECAY, EPSILON = Float(0.9), Float(0.999), Float(1e-8)
STEP_NUMBERS = 3  # The columns of `schedule.step_rates`.
NEGLIGIBLE = Float(1e-30)  # Keeps idle moments out of the slow denormal range.


def drawn_sample(place: int, count: int, mask: int, key: int) -> int:
    """`2 * index + mirrored` at a place in a shuffle of `count` samples, which is never stored.

    `mask` is the least 2 ** n - 1 that covers the indices, and `key` is below 2 ** 62.
    """
    index = place
    while True:
        for round_number in range(3):
            index = (index * 0x2C1B3C6D + (key >> 15 * round_number & mask)) & mask
            index ^= index >> 13
            index = index * 0x297A2D39 & mask
            index ^= index >> 5
        if index < count:
            coin = (index ^ key >> 31) * 0x5BD1E995 & 0xFFFFFFFF
            return 2 * index + ((coin ^ coin >> 15) * 0x2C1B3C6D >> 31 & 1)


def view_slot(fields: int, mirrored: int, side: int) -> int:
    """Where a sample's king is in `features.king_views`. `mirrored` is 0 or 7."""
    return 64 * side + ((fields >> KINGS_BIT + 6 * side & 63) ^ mirrored)


def piece_code(low: int, high: int, number: int) -> int:
    return (high if number >= 16 else low) >> 4 * (number & 15) & 15


def score_loss(logit: Float, fields: int) -> tuple[Float, Float]:
    """The squared error of the win probability, and its slope in the logit."""
    expected = ONE / (ONE + Float(math.exp(-logit)))
    error = expected - Float(fields & TARGET_ONE) * Float(1 / TARGET_ONE)
    return error * error, TWO * error * expected * (ONE - expected)


def outcome_loss(
    loss: Float, draw: Float, win: Float, fields: int, weight: Float
) -> tuple[Float, Float, Float, Float]:
    """The cross-entropy of a softmax against the game's result, and its three slopes."""
    outcome, top = fields >> OUTCOME_BIT & 3, max(loss, draw, win)
    odds = Float(math.exp(loss - top)), Float(math.exp(draw - top)), Float(math.exp(win - top))
    total = odds[0] + odds[1] + odds[2]
    happened = loss if outcome == 0 else draw if outcome == 1 else win
    return (
        weight * (Float(math.log(total)) + top - happened),
        weight * (odds[0] / total - Float(outcome == 0)),
        weight * (odds[1] / total - Float(outcome == 1)),
        weight * (odds[2] / total - Float(outcome == 2)),
    )


def adamw(
    weight: Float, mean: Float, square: Float, slope: Float, rate: Float, kept: Float, limit: Float
) -> tuple[Float, Float, Float]:
    """One step. `rate` has the bias corrections in it, and `kept` is what decay leaves."""
    mean = MEAN_DECAY * mean + (ONE - MEAN_DECAY) * slope + NEGLIGIBLE
    square = SQUARE_DECAY * square + (ONE - SQUARE_DECAY) * slope * slope + NEGLIGIBLE
    weight = weight * kept - rate * mean / (Float(math.sqrt(square)) + EPSILON)
    return limit if weight > limit else -limit if weight < -limit else weight, mean, square


def pulled(weight: Float, rounded: Float, pull: Float) -> Float:
    return weight + pull * (rounded - weight)
