#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing. Elsewhere, CMake says what it lacks.
set -eu
command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || exit 0

missing=
for package in "$@"; do
    # A program will do wherever it came from.
    if ! command -v "$package" >/dev/null &&
        [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -cx installed)" = 0 ]; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

sudo=
if [ "$(id -u)" != 0 ]; then
    sudo=sudo
    command -v sudo >/dev/null || { echo "As root, please run: apt-get install$missing" >&2; exit 1; }
fi
echo "Installing with ${sudo:+sudo }apt-get:$missing"
# One unreachable source need not stop the others from serving.
$sudo apt-get update -qq || echo "apt-get update failed; trying with the package lists at hand." >&2
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
