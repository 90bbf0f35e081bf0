#!/bin/sh
# Checks the cuda back end on this machine's GPU. It lies in build/tests/, or in tests/ of the bundle.
# Usage: gpu-check.sh [FOLDER for the log, the traces and the cost graphs]. Status 4 means that there is no GPU.
#        gpu-check.sh --graphopt ARGUMENT...   runs the command with the same libraries.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
results=${1:-gpu-results}
python=${PYTHON:-python3}

# NVIDIA's libraries may be here only inside Python's packages.
wheels=$("$python" -c 'import glob, nvidia; print(":".join(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")))' 2>/dev/null || true)
libraries=$here/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${wheels:+:$wheels}:/usr/local/cuda/lib64:/usr/local/cuda/extras/CUPTI/lib64

if [ "$results" = --graphopt ]; then
    shift
    LD_LIBRARY_PATH=$libraries exec "$here/../bin/graphopt" "$@"
fi

mkdir -p "$results"
status=0
LD_LIBRARY_PATH=$libraries "$here/gpu_check" "$results" >"$results/log.txt" 2>&1 || status=$?
grep -E -B1 -A1 '^\[  ERROR' "$results/log.txt" || true
grep -E '^(\[ +(OK|PASSED|FAILED)|graphopt |nodes |Nothing)' "$results/log.txt" || cat "$results/log.txt"
[ $status != 4 ] || exit 4

if "$python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
    "$python" "$here/peer.py" | tee -a "$results/log.txt"
else
    echo "PyTorch with CUDA is not here, so there are no times of it to compare with."
fi
echo "The log, the traces and the cost graphs are in $results."
exit $status
