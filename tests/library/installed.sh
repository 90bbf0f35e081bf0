#!/bin/sh
# Installs the build folder $1, whose libraries go to $2, and uses the package as others would. $3 is a compiler flag.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CFLAGS="-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Werror ${3:-}"

# expect STATUS PATTERN COMMAND...
expect() {
    wanted=$1 pattern=$2 status=0
    shift 2
    "$@" >output 2>&1 || status=$?
    [ $status = "$wanted" ] && grep -q -- "$pattern" output && return
    cat output
    echo "$*: expected status $wanted and '$pattern', got status $status"
    exit 1
}

cmake --install "$1" --prefix elsewhere >/dev/null
mv elsewhere prefix
export PKG_CONFIG_PATH="$work/prefix/$2/pkgconfig" PATH="$work/prefix/bin:$PATH"
examples=$work/prefix/share/doc/graphopt/examples
model=$examples/accelerator.gopt

expect 0 'Wrote graph.dot' graphopt "$examples/residual.onnx" --graph graph.dot --iterations 1 # needs a module
expect 0 'fB\\-\\-plugin' cat prefix/share/man/man1/graphopt.1

expect 0 done cmake -S "$examples" -B out -DCMAKE_PREFIX_PATH="$work/prefix"
expect 0 host cmake --build out
expect 0 '^transposes: 2; fully verified' out/host "$model"
expect 0 'reciprocal .*(plug-in)' graphopt passes --plugin out/reciprocal.so
expect 0 '"plugin": true' graphopt passes --plugin out/reciprocal.so --json
expect 0 'would be rounded' graphopt "$model" --plugin out/reciprocal.so --passes reciprocal --explain -o result.gopt
expect 0 '"output_path": "same.gopt"' graphopt "$model" --passes none -o same.gopt --json
expect 2 'without plug-ins' graphopt verify "$examples" --plugin out/reciprocal.so
expect 0 '^features = Mul(c, 0.25)' cat result.gopt

headers=$(pkg-config --cflags graphopt-core)
cc $CFLAGS $headers -shared -fPIC "$here/faulty_plugin.c" -o knot.so
cc $CFLAGS $headers -shared -fPIC -fvisibility=hidden -DOTHER_VERSION=99 "$here/faulty_plugin.c" -o later.so
expect 0 'Ops from plug-ins: com.example.Softsign' graphopt passes --plugin knot.so
expect 1 "pass 'knot' left a broken graph" graphopt "$model" --plugin knot.so -o never.gopt
[ ! -e never.gopt ]
expect 4 'later.so: it was built for version 99' graphopt "$model" --plugin later.so
expect 3 'absent.so' graphopt "$model" --plugin absent.so
expect 3 'no graphopt plug-in' graphopt passes --plugin "prefix/$2/libgraphopt-core.so"

c++ $CFLAGS -std=c++11 $headers "$here/private_host.cpp" -ldl -o private_host
expect 0 'reciprocal: nodes rewritten: 1' ./private_host "prefix/$2/libgraphopt-core.so" out/reciprocal.so "$model"
cc $CFLAGS "$examples/host.c" $(pkg-config --cflags --libs graphopt) -o host

# Building the core again would take too long, but configuring shows that it looks for no other package.
mkdir parent
cat >parent/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 3.18)
project(parent C)
include(FetchContent)
FetchContent_Declare(graphopt SOURCE_DIR "$here/../..")
FetchContent_MakeAvailable(graphopt)
add_executable(host "$examples/host.c")
target_link_libraries(host graphopt::core)
EOF
expect 0 'Generating done' cmake -S parent -B parent/out
expect 1 '^0$' grep -ciE 'dnnl|jansson|openmp|igraph|cuda|pkg_config' parent/out/CMakeCache.txt
