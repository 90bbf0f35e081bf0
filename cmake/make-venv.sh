#!/bin/sh
# Makes the folder $1 a virtual environment with exactly the packages in the file $2, unless it is one.
set -eu
cmp -s "$2" "$1/requirements.txt" && exit
python3 -m venv --clear "$1"
"$1/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps -r "$2"
cp "$2" "$1/requirements.txt"
