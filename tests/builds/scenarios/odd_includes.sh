# shellcheck shell=bash
# Through links and "..", in a dead arm, in a comment, after a continued line, and in a cycle.
mkdir -p real/deep src
ln -s ../real/deep src/link
echo '#define A 1' >real/up.h
echo '#define B 2' >src/up.h
echo '#error never' >src/dead.h
printf '#ifndef SELF\n#define SELF 4\n#include "../src/self.h"\n#endif\n' >src/self.h
echo '#define C 8' >'src/sp ace#$.h'
echo '#define D 16' >absolute.h
shader '#include "link/../up.h"\n#inc\\\nlude \\\r\n "up.h"\n#if 0\n#include "dead.h"\n#endif
// #include "nowhere.h"\n# /**/ include "self.h"\n#include "sp ace#$.h"
#define VALUE A + B + SELF + C' >src/a.vert
shader "#include \"$PWD/absolute.h\"\n#define VALUE D" >b.vert
shader '// include "up.h/"\n#include "up.h"\n#define VALUE B' >src/slash.vert
shader '#include "up.h"\n#include "up.h/"\n#define VALUE B' >src/slashes.vert
cp -r src 'quo"te'
for input in src/slash.vert src/slashes.vert "$PWD/quo\"te/slash.vert"; do
  see glslc "$input" -o a.spv
done
for input in src/a.vert "$PWD/src/a.vert" b.vert "$PWD/b.vert"; do
  see glslc -MD "$input" -o a.spv
  see glslangValidator -V "$input" -o b.spv --depfile b.d
done
