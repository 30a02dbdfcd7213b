set(grammar ${FOLDRY_SPIRV_HEADERS}/spirv/unified1/spirv.core.grammar.json)
set(tables ${PROJECT_BINARY_DIR}/generated/spirv_grammar.inc)
add_custom_command(
  OUTPUT ${tables}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_grammar.py ${grammar} ${tables}
  DEPENDS generate_grammar.py ${grammar})

foldry_library(foldry_spirv
  SOURCES
    ${tables}
    control_flow.cc
    declarations.cc
    decoration_table.cc
    decorations.cc
    folder.cc
    function_writer.cc
    grammar.cc
    header.cc
    layout.cc
    modes.cc
    module.cc
    operands.cc
    passes/bind.cc
    passes/body_builder.cc
    passes/call_order.cc
    passes/check_values.cc
    passes/constant_pool.cc
    passes/dependencies.cc
    passes/entry_points.cc
    passes/evaluate.cc
    passes/evaluate_bits.cc
    passes/evaluate_composites.cc
    passes/evaluate_floats.cc
    passes/evaluate_glsl.cc
    passes/evaluate_integers.cc
    passes/exposure.cc
    passes/facts.cc
    passes/forbidden_constants.cc
    passes/liveness.cc
    passes/lower.cc
    passes/memory.cc
    passes/promotion.cc
    passes/propagate.cc
    passes/reflection.cc
    passes/roots.cc
    passes/specialise.cc
    passes/structure.cc
    passes/untyped.cc
    passes/value_rules.cc
    reader.cc
    signature/access.cc
    signature/entry_usage.cc
    signature/resources.cc
    signature/signature.cc
    signature/stage_variables.cc
    signature/type_names.cc
    stage_places.cc
    types.cc
    unknowns.cc
    unsupported.cc
    usual_reader.cc
    writer.cc
  LINKS foldry_scalar foldry_spirv_headers)
target_include_directories(foldry_spirv PUBLIC include)
foldry_inline_across_files(foldry_spirv)
