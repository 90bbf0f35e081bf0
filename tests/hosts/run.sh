#!/bin/sh
# Runs the Python and TensorFlow tests on what is built in build/. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
cmake/make-venv.sh build/hosts-venv tests/hosts/requirements.txt

# The package as a wheel lays it out, without compiling everything again.
package=$PWD/build/hosts-site/graphopt
rm -rf "$package"
cmake --install build --prefix "$package" >/dev/null
cp hosts/python/graphopt/*.py "$package"
# Python would otherwise compile TensorFlow again for each process.
unset PYTHONDONTWRITEBYTECODE
GOMP_SPINCOUNT=3000 PYTHONPATH=$PWD/build/hosts-site \
    exec build/hosts-venv/bin/python -m pytest -q -p no:cacheprovider tests/hosts "$@"
