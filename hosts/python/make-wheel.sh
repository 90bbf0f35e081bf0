#!/bin/sh
# Builds a wheel in the folder $1 that carries the libraries it needs. Run it in the project's root.
set -eu
cmake/make-venv.sh build/wheel-venv hosts/python/wheel-requirements.txt
PATH=$PWD/build/wheel-venv/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

pip wheel --quiet --no-deps --no-build-isolation --config-settings build-dir=build/wheel --wheel-dir "$work/plain" .
# igraph is under the GPL, and NVIDIA's libraries are not ours to hand on. Only modules need them.
auditwheel repair --exclude 'libigraph*' --exclude 'libcu*' --exclude 'libnv*' --wheel-dir "$work/whole" "$work"/plain/*.whl

# Each library that it carries comes with the terms of the Debian package that it is from.
wheel unpack --dest "$work/open" "$work"/whole/*.whl >/dev/null
licences=$(echo "$work"/open/*/*.dist-info)/licenses
mkdir -p "$licences" "$1"
for library in "$work"/open/*/graphopt.libs/*; do
    name=$(basename "$library" | sed 's/-[0-9a-f]\{8\}\.so/.so/')
    package=$(dpkg-query --search "*/$name" 2>/dev/null | sed 's/:.*//; q')
    cp "/usr/share/doc/$package/copyright" "$licences/$package" 2>/dev/null ||
        echo "The licence of $name was not found. Add it before you hand this wheel on." >&2
done
wheel pack --dest-dir "$1" "$work"/open/*
