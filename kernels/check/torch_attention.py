"""Sets PyTorch's attention beside ours. It reads the CSV of `isoprobe-kernels check-gpu attention` on stdin.

PyTorch gets contiguous keys and values, and on a GPU a CUDA graph, so that Python's own time does not count.
"""

import csv
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

PASSES = 8
ON_GPU = torch.cuda.is_available()


def as_graph(work: Callable[[], None]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def microseconds(shape: dict[str, int]) -> float:
    def drawn(heads: int, length: int) -> torch.Tensor:
        size = (shape["sequences"], heads, length, shape["head_dim"])
        return torch.randn(
            size, dtype=torch.bfloat16, device="cuda" if ON_GPU else "cpu"
        )

    query = drawn(shape["heads"], shape["queries"])
    layers = [
        [drawn(shape["kv_heads"], shape["keys"]) for _ in "kv"]
        for _ in range(shape["layers"])
    ]
    mask = (
        causal_lower_right(shape["queries"], shape["keys"])
        if shape["queries"] > 1
        else None
    )

    def attend() -> None:
        for keys, values in layers * PASSES:
            scaled_dot_product_attention(query, keys, values, mask, enable_gqa=True)

    attend()
    run = as_graph(attend) if ON_GPU else attend
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return 1e6 * statistics.median(seconds) / PASSES / shape["layers"]


def main() -> None:
    if not ON_GPU and sys.argv[1:] != ["small"]:
        sys.exit("this PyTorch cannot use the GPU")
    print(
        f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if ON_GPU else 'the CPU'}"
    )
    print(f"{'attention, microseconds':38}{'invariant':>10}{'PyTorch':>10}{'ratio':>8}")
    for row in csv.DictReader(sys.stdin):
        ours = float(row.pop("microseconds"))
        theirs = microseconds({name: int(value) for name, value in row.items()})
        label = "{sequences} x {queries} queries on {keys} keys".format(**row)
        print(f"{label:38}{ours:10.1f}{theirs:10.1f}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
