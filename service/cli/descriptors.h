// Before main, protobuf parses the descriptor of every .proto file in the program. That is a tenth
// of a `foldry spirv-opt` hit, which uses none of them. So the linker diverts those calls here.
#pragma once

namespace foldry::cli {

// Makes the calls. Without them a message still finds its own descriptor, but nothing finds one by
// its name, as the reflection service must. Call it before a second thread starts.
void RegisterDescriptors();

}  // namespace foldry::cli
