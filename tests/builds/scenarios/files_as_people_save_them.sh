# shellcheck shell=bash
printf '\xef\xbb\xbf' >bom.vert
shader '#define VALUE 1' >>bom.vert
shader '#include "value.h"' | sed 's/$/\r/' >crlf.vert
printf '\r\n\r\n#define VALUE 1' >value.h
: >empty.vert
for input in bom.vert crlf.vert empty.vert; do
  see glslc "$input" -o a.spv
  see glslangValidator -V "$input" -o b.spv
done
