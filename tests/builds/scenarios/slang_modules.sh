# shellcheck shell=bash
for checkout in one two; do
  mkdir -p $checkout/{src,lib/pkg}
  echo 'public uint f() { return 1; }' >$checkout/lib/my-mod.slang
  echo 'module thing; __include part; public uint g() { return p(); }' >$checkout/lib/pkg/thing.slang
  echo 'implementing thing; uint p() { return 2; }' >$checkout/lib/pkg/part.slang
  printf '#pragma once\nstatic const uint N = 3;\n' >$checkout/lib/n.h
  slang 'import my_mod;\nimport pkg.thing;\n#include "n.h"\n#include "../lib/n.h"
#define VALUE f() + g() + N' >$checkout/src/a.slang
  flags=(-target spirv -O0 -o "$PWD/$checkout/a.spv" -depfile "$checkout/a.d")
  see slangc "$PWD/$checkout/src/a.slang" -I "$PWD/$checkout/lib" "${flags[@]}"
done
echo 'public uint f() { return 9; }' >two/src/my_mod.slang
see slangc two/src/a.slang -Itwo/lib "${flags[@]}" -reflection-json a.json
see slangc two/src/a.slang -Itwo/lib "${flags[@]}" -g
ln -s two link
see slangc link/src/a.slang -Itwo/lib "${flags[@]}"
see slangc two/src/a.slang -Itwo/lib -target hlsl -entry main -o sub.hlsl
see slangc two/src/a.slang "${flags[@]}"
