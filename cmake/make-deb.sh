#!/bin/sh
# Packs the build folder $1, configured for the prefix /usr, as a .deb in the folder $2.
set -eu
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/graphopt
DESTDIR=$root cmake --install "$1" --strip >/dev/null
gzip -9n "$root/usr/share/man/man1/graphopt.1"
version=$(sed -n 's/^Version: //p' "$root"/usr/lib*/*/pkgconfig/graphopt.pc)

mkdir "$root/DEBIAN"
for library in libgraphopt libgraphopt-core; do
    echo "$library ${version%%.*} graphopt (>= $version)"
done >"$root/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"

# What only a module needs is optional. NVIDIA's libraries come from outside the distribution, and are not named.
printf 'Source: graphopt\n\nPackage: graphopt\nArchitecture: any\n' >"$work/debian/control"
needs=$(cd "$work" && dpkg-shlibdeps -O -xgraphopt --warnings=0 "$root/usr/bin/graphopt" \
    $(find "$root" -name "libgraphopt*.so.$version") -dRecommends $(find "$root" -name analysis.so))

cat >"$root/DEBIAN/control" <<EOF
Package: graphopt
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-graphopt}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f 1)
$(echo "$needs" | sed 's/^shlibs:\([A-Za-z]*\)=/\1: /')
Section: science
Priority: optional
Description: makes TensorFlow and ONNX models faster, and verifies the result
 The graphopt command, its C libraries and their headers.
EOF
mkdir -p "$2"
dpkg-deb --root-owner-group --build "$root" "$2"
