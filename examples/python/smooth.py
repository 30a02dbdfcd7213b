"""Builds a kernel, compiles it to C, and calls it on views of NumPy arrays."""

import foldry
import numpy as np

graph = foldry.Graph("smooth")
src = graph.buffer("src", "f32", rank=2)
dst = graph.buffer("dst", "f32", rank=2)
weight = graph.scalar("weight", "f32")
with graph.each(*dst.shape) as (y, x):
    graph.assert_((y < src.shape[0]) & (x + 2 < src.shape[1]))
    dst[y, x] = src[y, x + 1] + weight * (src[y, x] + src[y, x + 2])

with foldry.Client() as client:
    result = client.compile(graph, emit="c", abi="dlpack")
smooth = foldry.load(result)
print(f"{smooth}: {len(result.artifact)} bytes of C, {result.tier}")

image = np.random.default_rng(0).random((120, 200), dtype=np.float32)
views = {
    "dense": image,
    "transposed": image.T,
    "every third column": image[10:50, ::3],
    "upside down": image[::-1],
}
for name, view in views.items():
    height, width = view.shape
    output = np.zeros((height, 2 * (width - 2)), np.float32)[:, ::2]
    smooth(view, output, weight=0.25)
    np.testing.assert_array_equal(output, view[:, 1:-1] + 0.25 * (view[:, :-2] + view[:, 2:]))
    print(f"{name}: {output.shape} equals NumPy's")
