"""A slow reference for Context Tree Switching, with a node for every prefix of a context."""

from collections import defaultdict
from math import exp, lgamma

import numpy as np


def iterate_contexts(frame, action, action_count, width, height):
    """Yield each pixel's index and context."""
    frame = np.atleast_3d(frame)
    rows, columns, channels = frame.shape
    window = sorted(
        (abs(dy) + abs(dx), dy, dx, channel)
        for dy in range(-(height // 2), height // 2 + 1)
        for dx in range(-(width // 2), width // 2 + 1)
        for channel in range(channels)
    )
    for y, x, pixel_channel in np.ndindex(frame.shape):
        bits = [pixel_channel >> k & 1 for k in range((channels - 1).bit_length())]
        bits += [int(action) >> k & 1 for k in range((action_count - 1).bit_length())]
        for _, dy, dx, channel in window:
            inside = 0 <= y + dy < rows and 0 <= x + dx < columns
            bits += [1, frame[y + dy, x + dx, channel]] if inside else [0, 0]
        yield (y, x, pixel_channel), bytes(map(int, bits))


def compute_log_marginal(zeros, ones):
    return lgamma(zeros + 1 / 16) + lgamma(ones + 1 / 16) - lgamma(zeros + ones + 1 / 8)


class ReferenceTree:
    def __init__(self, *sizes):
        self.sizes, self.counts, self.weights = sizes, {}, {}

    def update(self, frames, actions, next_frames):
        block = defaultdict(lambda: [0, 0])
        for frame, action, next_frame in zip(frames, actions, next_frames, strict=True):
            for pixel, context in iterate_contexts(frame, action, *self.sizes):
                for depth in range(len(context) + 1):
                    block[context[:depth]][np.atleast_3d(next_frame)[pixel]] += 1
        switch_rate = 1 / (sum(self.counts.get(b"", ())) + sum(block[b""]) + 2)
        log_likelihoods = {}
        for node in sorted(block, key=len, reverse=True):
            previous_counts = self.counts.get(node, (0, 0))
            self.counts[node] = (
                previous_counts[0] + block[node][0],
                previous_counts[1] + block[node][1],
            )
            log_likelihoods[node] = stop_term = compute_log_marginal(
                *self.counts[node]
            ) - compute_log_marginal(*previous_counts)
            if len(node) < len(context):
                weight = self.weights.get(node, 0.075)
                child_term = log_likelihoods.get(node + b"\0", 0) + log_likelihoods.get(
                    node + b"\1", 0
                )
                log_likelihoods[node] = np.logaddexp(
                    stop_term + np.log(weight), child_term + np.log(1 - weight)
                )
                posterior = weight * exp(stop_term - log_likelihoods[node])
                self.weights[node] = switch_rate + (1 - 2 * switch_rate) * posterior

    def compute_probability(self, context, depth=0):
        node = context[:depth]
        if node not in self.counts:
            return 0.5
        zeros, ones = self.counts[node]
        estimate = (ones + 1 / 16) / (zeros + ones + 1 / 8)
        if depth == len(context):
            return estimate
        weight = self.weights[node]
        return weight * estimate + (1 - weight) * self.compute_probability(context, depth + 1)

    def predict(self, frames, actions):
        probabilities = [
            self.compute_probability(context)
            for frame, action in zip(frames, actions, strict=True)
            for _, context in iterate_contexts(frame, action, *self.sizes)
        ]
        return np.reshape(probabilities, frames.shape)
