# shellcheck shell=bash
shader '#define VALUE 1' >a.vert
shader '#define VALUE 2' >b.vert
cp a.vert c.glsl
see glslc a.vert
see glslc -c -MD a.vert b.vert
see glslc -S -MD -fshader-stage=vert c.glsl
mkdir w.v1 && cp a.vert w.v1/plain
see glslc -c -fshader-stage=vert "$PWD/w.v1/plain"
see glslc -E a.vert -DX=1
see glslc -mfmt=c a.vert -o -
see glslc -fshader-stage=vert - -o stdin.spv <b.vert
see glslangValidator --stdin -S vert -V -o stdin2.spv <a.vert
see glslangValidator a.vert
see glslc --version
see glslangValidator --version
echo 'a stream that no command has asked for' | {
  see glslc a.vert -o /dev/null
  cat
}
