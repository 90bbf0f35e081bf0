#!/bin/sh
# What a host gets by linking the libraries in the folder $1.
set -eu
fail() { echo "$*" >&2; exit 1; }

here=$(dirname "$0")
export LC_ALL=C

# compare WHAT WHICH: standard input against the lines of the list whose second word matches WHICH.
compare() {
    unmatched=$({ sort -u; awk "/^gopt_/ && \$2 ~ /$2/ { print \$1 }" "$here/symbols.txt"; } | sort | uniq -u)
    [ -z "$unmatched" ] || fail "$1 and tests/library/symbols.txt differ in:" $unmatched
}
exported() { nm -D --defined-only "$1" | cut -d ' ' -f 3; }

exported "$1/libgraphopt-core.so" | compare libgraphopt-core core
exported "$1/libgraphopt.so" | compare libgraphopt 'core|full'
cc -E -P -I"$here/../../include" "$here/../../include/graphopt/graphopt.h" | grep ^extern |
    grep -oE 'gopt_[a-z0-9_]+\(' | tr -d '(' | compare graphopt.h 'core|full'
for library in libgraphopt-core libgraphopt; do
    readelf -d "$1/$library.so" | grep -q "SONAME.*\[$library\.so\.[0-9]*\]" || fail "$library has no versioned soname"
done

needed=$(readelf -d "$1/libgraphopt-core.so" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' |
    grep -vxE 'libc|libm|libasan|libubsan|ld-linux.*')
[ "$needed" = libprotobuf-c ] || fail "libgraphopt-core needs: $needed"

if nm -D --undefined-only "$1/libgraphopt-core.so" | grep -wE 'abort|exit|printf|puts|stderr|stdout|setenv'; then
    fail "libgraphopt-core may print, exit or change its host"
fi
