"""Trains a small network to tell two spirals apart. $FOLDRY_SERVER compiles every kernel."""

import foldry.tinygrad
import numpy as np
from tinygrad import Context, Tensor, TinyJit, nn

POINTS, STEPS = 256, 300


def spirals() -> tuple[Tensor, Tensor]:
    random = np.random.default_rng(0)
    labels = np.arange(POINTS, dtype=np.int32) % 2
    radius = random.uniform(0.2, 2, POINTS)
    angle = 3 * radius + np.pi * labels + random.normal(0, 0.15, POINTS)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return Tensor(points.astype(np.float32)), Tensor(labels)


def train() -> None:
    Tensor.manual_seed(0)
    points, labels = spirals()
    hidden, output = nn.Linear(2, 64), nn.Linear(64, 2)
    optimizer = nn.optim.SGD(nn.state.get_parameters([hidden, output]), lr=0.2, momentum=0.9)

    def step() -> Tensor:
        optimizer.zero_grad()
        loss = output(hidden(points).relu()).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    replay = TinyJit(step)
    for number in range(STEPS + 1):
        loss = replay()
        if number % 50 == 0:
            print(f"step {number:3}: loss {loss.item():.4f}")


if __name__ == "__main__":
    with foldry.Client() as client, Context(DEV="FOLDRY", TRAINING=1):
        before = client.stats()
        train()
        after = client.stats()
    print(f"{after.jobs - before.jobs} kernels, {after.compiles - before.compiles} compiled")
