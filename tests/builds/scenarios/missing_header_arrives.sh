# shellcheck shell=bash
shader '#include "value.h"' >a.vert
see glslc -MD a.vert -o a.spv
see glslangValidator -V a.vert -o b.spv 2>&1
echo '#define VALUE 1' >value.h
see glslc -MD a.vert -o a.spv
see glslangValidator -V a.vert -o b.spv 2>&1
