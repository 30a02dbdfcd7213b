import pytest

from scripts import check_includes


@pytest.mark.parametrize(
    ("path", "header", "reason"),
    [
        ("core/spirv/passes/a.cc", '"core/scalar/type.h"', None),
        ("service/rpc/a.cc", "<grpcpp/grpcpp.h>", None),
        ("core/scalar/a.cc", '"core/spirv/module.h"', "stands above"),
        ("core/graph/a.h", '"core/compile.h"', "stands above"),
        ("core/a.cc", '"service/cache/store.h"', "stands above"),
        ("core/spirv/a.cc", '"../graph/graph.h"', "from the root"),
        ("core/spirv/a.cc", "<chrono>", "clocks"),
        ("service/jobs/a.cc", '"foldry/v1/service.grpc.pb.h"', "gRPC belongs"),
        ("service/novel/a.cc", "<string>", "in no layer"),
    ],
)
def test_an_include_against_the_layers_is_named(tmp_path, path, header, reason):
    file = tmp_path / path
    file.parent.mkdir(parents=True)
    file.write_text(f"#include {header}\n")
    faults = list(check_includes.faults(tmp_path))
    assert [path in fault and reason in fault for fault in faults] == ([True] if reason else [])
