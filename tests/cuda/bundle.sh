#!/bin/sh
# Packs the GPU checks and the command from the build folder $1, with every library but NVIDIA's and the system's own.
set -eu
build=$(cd "$1" && pwd)
bundle=$build/graphopt-gpu
rm -rf "$bundle"
mkdir -p "$bundle/bin" "$bundle/lib" "$bundle/tests"

cp "$build/bin/graphopt" "$bundle/bin"
cp "$build/tests/gpu_check" "$build/tests/gpu-check.sh" "$build/tests/peer.py" "$bundle/tests"
for module in "$build"/lib/graphopt-*/cuda.so "$build"/lib/graphopt-*/cupti.so; do
    install -D "$module" "$bundle/${module#"$build"/}"
done
ldd "$build/bin/graphopt" "$build/tests/gpu_check" | awk '$2 == "=>" { print $1, $3 }' | sort -u |
    grep -vE '^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so' | while read -r name path; do
    cp -L "$path" "$bundle/lib/$name"
done
tar -C "$build" -czf "$bundle.tar.gz" graphopt-gpu

megabytes=$(($(du -sb "$bundle" | cut -f 1) / 1000000 + 1))
[ "$megabytes" -lt 60 ] || { echo "The bundle takes $megabytes MB, which is not under 60." >&2; exit 1; }
echo "Wrote $bundle.tar.gz; it unpacks to $megabytes MB. On a machine with a GPU, run graphopt-gpu/tests/gpu-check.sh"
LD_LIBRARY_PATH=$bundle/lib "$bundle/bin/graphopt" --version >/dev/null
[ -e /dev/nvidiactl ] || echo "This machine has no GPU, so here that command would only say so."
