#!/bin/sh
# What a host gets by linking the libraries in the folder $1.
set -eu
fail() { echo "$*" >&2; exit 1; }

for library in "$1/libgraphopt-core.so" "$1/libgraphopt.so"; do
    symbols=$(nm -D --defined-only "$library" | cut -d ' ' -f 3)
    echo "$symbols" | grep -qx gopt_optimize || fail "$library lacks gopt_optimize"
    if echo "$symbols" | grep -v '^gopt_'; then fail "$library exports these as well"; fi
done

needed=$(readelf -d "$1/libgraphopt-core.so" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' |
    grep -vxE 'libc|libm|libasan|libubsan|ld-linux.*')
[ "$needed" = libprotobuf-c ] || fail "libgraphopt-core needs: $needed"

if nm -D --undefined-only "$1/libgraphopt-core.so" | grep -wE 'abort|exit|printf|puts|stderr|stdout|setenv'; then
    fail "libgraphopt-core may print, exit or change its host"
fi
