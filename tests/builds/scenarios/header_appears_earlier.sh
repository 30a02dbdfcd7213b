# shellcheck shell=bash
# A header that appears earlier on the include path replaces the cached one, and goes again.
mkdir early late
shader '#include "value.h"' >a.vert
echo '#define VALUE 1' >late/value.h
see glslc -Iearly -Ilate -MD a.vert -o a.spv
echo '#define VALUE 2' >early/value.h
see glslc -Iearly -Ilate -MD a.vert -o a.spv
rm early/value.h
see glslc -Iearly -Ilate -MD a.vert -o a.spv
