# shellcheck shell=bash
shader '#define VALUE 1' >a.vert
echo old >a.spv
chmod 600 a.spv
ln a.spv hard
ln -s target soft
see glslc a.vert -o a.spv
see glslc a.vert -o soft
(umask 027 && see glslc a.vert -o new.spv)
stat -c '%n %a %h %F' a.spv soft target new.spv
