# shellcheck shell=bash
shader '#define VALUE gl_MaxVertexAttribs' >a.vert
for limit in 20 30; do
  echo "MaxVertexAttribs $limit" >limits
  see glslc -flimit-file limits a.vert -o a.spv
done
glslangValidator -c >all.conf
for limit in 20 30; do
  sed -i "s/^MaxVertexAttribs .*/MaxVertexAttribs $limit/" all.conf
  see glslangValidator -V all.conf a.vert -o b.spv
done
