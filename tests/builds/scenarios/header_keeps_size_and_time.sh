# shellcheck shell=bash
shader '#include "value.h"' >a.vert
for value in 1 2 1; do
  echo "#define VALUE $value" >value.h
  touch -d 2020-01-01 value.h
  see glslc a.vert -o a.spv
done
