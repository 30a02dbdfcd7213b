# The Khronos headers and grammar: the current ones that ./dev fetches, or else the system's.
find_path(FOLDRY_SPIRV_HEADERS spirv/unified1/spirv.core.grammar.json
          HINTS ${PROJECT_SOURCE_DIR}/.tools/khronos/include REQUIRED
          DOC "An include folder that holds spirv/unified1/")

# That folder may hold other libraries' headers too, so only spirv/ goes on the include path.
file(CREATE_LINK ${FOLDRY_SPIRV_HEADERS}/spirv ${PROJECT_BINARY_DIR}/generated/spirv SYMBOLIC)
add_library(foldry_spirv_headers INTERFACE)
target_include_directories(foldry_spirv_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
