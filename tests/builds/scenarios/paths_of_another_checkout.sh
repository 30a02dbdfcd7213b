# shellcheck shell=bash
# Messages, dependency files and debug information name this checkout, not the cached one.
for checkout in one "t w#o\$"; do
  mkdir -p "$checkout"/{src,common}
  here=$PWD/$checkout
  for number in {1..20}; do
    echo "// $number" >"$here/common/$number.h"
    echo "#include \"../common/$number.h\""
  done >"$here/src/all.h"
  shader '#include "all.h"\n#include <1.h>\n#define VALUE 1' >"$here/src/a.vert"
  shader '#extension GL_UNHEARD_of : warn\n#define VALUE 1' >"$here/src/warns.vert"
  see glslc -O -MD "$here/src/a.vert" -I "$here/common" -o "$here/a.spv"
  see glslc -g -mfmt=num "$here/src/a.vert" -I "$here/common" -o "$here/debug.inc"
  see glslc -M "$here/src/a.vert" -I "$here/common"
  see glslc "$here/src/warns.vert" -o "$here/warns.spv"
  see glslangValidator -V "$here/src/a.vert" -I"$here/common" --depfile "$here/b.d" -o "$here/b.spv"
  see glslangValidator -V -gVS --vn code "$here/src/a.vert" -I"$here/common" -o "$here/b.h"
done
