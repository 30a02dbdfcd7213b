foldry_library(foldry_graph
  SOURCES
    builder.cc graph.cc interpreter.cc ops.cc ranges.cc reference_math.cc signature.cc
    text_lexer.cc text_parser.cc text_printer.cc verify_declarations.cc verify_kernel.cc wire.cc
    passes/bind.cc passes/dead_code.cc passes/dense_index.cc passes/facts.cc passes/fold.cc
    passes/footprint.cc passes/forward.cc passes/fuse.cc passes/fusion_plan.cc
    passes/gated_range.cc passes/hazards.cc passes/index_math.cc passes/linear.cc
    passes/merge_branches.cc passes/privatize.cc passes/remove_returns.cc passes/schedule.cc
    passes/scopes.cc passes/simplifier.cc passes/split_vectors.cc passes/unpack.cc
    emit/bfloats.cc emit/c.cc emit/c_bounds.cc emit/c_cost.cc emit/c_function.cc emit/c_kernel.cc
    emit/c_lane_function.cc emit/c_lanes.cc emit/c_loops.cc emit/c_pack_function.cc emit/c_packs.cc
    emit/c_syntax.cc emit/c_vector_syntax.cc emit/legalize.cc emit/spirv.cc emit/spirv_floats.cc
    emit/spirv_module.cc emit/temporaries.cc
  LINKS foldry_scalar foldry_proto foldry_spirv_headers)
foldry_inline_across_files(foldry_graph)
