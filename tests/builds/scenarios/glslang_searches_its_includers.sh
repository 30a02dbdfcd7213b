# shellcheck shell=bash
# glslang looks beside every file on the way to an include. glslc looks beside the last one only.
mkdir -p src lib
shader '#include "../lib/lib.h"' >src/a.vert
echo '#include "value.h"' >lib/lib.h
for value in 1 2; do
  echo "#define VALUE $value" >src/value.h
  see glslangValidator -V src/a.vert --depfile a.d
  see glslc src/a.vert
done
see glslangValidator -V src/a.vert -P'#define UNUSED 1' --absolute-path -H -o b.spv
