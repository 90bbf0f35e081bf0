# Short names for what CMake does. Each target runs its own work on every core.
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PYTHON ?= /usr/bin/python3
SEED ?= 0
SANITIZERS ?= address,undefined
FUZZ_SANITIZERS ?= address,undefined,fuzzer-no-link
FUZZ_SECONDS ?= 900

BUILD_PACKAGES := gcc libc6-dev cmake pkg-config libprotobuf-c-dev protobuf-c-compiler libjansson-dev libdnnl-dev \
                  libigraph-dev
TEST_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev g++
LINT_PACKAGES := $(TEST_PACKAGES) clang-format clang-tidy libomp-dev python3-venv

bench_python := build/bench-venv/bin/python
install := cmake/install-packages.sh
configure = cmake -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS)
compile = MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS)
compile_tests = $(call configure,build,-DGRAPHOPT_TESTS=ON) && $(call compile,build)
run_tests = cd $(1) && ctest --output-on-failure --no-tests=error --timeout 300 --parallel $(JOBS)

.NOTPARALLEL:

# Building
.PHONY: all demo docs package deb wheel clean

all:
	@command -v cmake >/dev/null || { echo "graphopt needs CMake. On Debian and Ubuntu, 'make demo' installs it." >&2; exit 1; }
	$(call configure,build)
	$(call compile,build) --target graphopt-cli graphopt-core

demo: build-packages all
	build/bin/graphopt examples/residual.onnx -o build/residual.onnx --trace=build/trace.json

docs: test-packages
	$(compile_tests) --target ops_page
	build/tests/ops_page > docs/ops.md

package: deb wheel

deb: build-packages
	@$(install) dpkg-dev
	$(call configure,build/deb,-DCMAKE_INSTALL_PREFIX=/usr)
	$(call compile,build/deb)
	cmake/make-deb.sh build/deb build/packages

wheel: build-packages
	@$(install) python3-venv
	CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) hosts/python/make-wheel.sh build/packages

clean:
	rm -rf build

# What CI runs
.PHONY: test test-hosts sanitize lint

test: test-packages
	$(compile_tests)
	$(call run_tests,build)

test-hosts: build-packages all
	@$(install) python3-venv
	tests/hosts/run.sh

sanitize: test-packages
	$(call configure,build/sanitize,-DGRAPHOPT_TESTS=ON -DGRAPHOPT_SANITIZE=$(SANITIZERS))
	$(call compile,build/sanitize)
	$(call run_tests,build/sanitize)

lint:
	@$(install) $(LINT_PACKAGES)
	$(compile_tests) --target floor_profiler
	.ci/lint $(JOBS)

# Longer checks
.PHONY: test-random test-oracles test-allocations test-threads fuzz test-conversion test-gradients test-examples
.PHONY: test-viewers gpu-check gpu-bundle

test-random: random-sweep
	build/tests/random_sweep check $(SEED) $(or $(GRAPHS),200000) $(JOBS)

test-oracles: random-sweep
	@$(install) python3-venv
	cmake/make-venv.sh build/oracles-venv tests/differential/requirements.txt
	build/tests/random_sweep export $(SEED) $(or $(GRAPHS),10000) | build/oracles-venv/bin/python tests/differential/oracles.py

test-allocations: test-packages
	$(compile_tests) --target limits_allocations
	cd build && tests/limits_allocations

test-threads: test-packages
	$(call configure,build/threads,-DGRAPHOPT_TESTS=ON -DGRAPHOPT_SANITIZE=thread)
	$(call compile,build/threads) --target limits_threads
	build/threads/tests/limits_threads

fuzz: test
	@$(install) clang libclang-rt-dev libomp-dev
	CC=clang $(call configure,build/fuzz,-DGRAPHOPT_TESTS=ON -DGRAPHOPT_SANITIZE=$(FUZZ_SANITIZERS) -DCMAKE_C_FLAGS=-DUNROLLED=)
	$(call compile,build/fuzz) --target fuzz
	tests/fuzz/seeds.sh build build/fuzz/corpus
	tests/fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-conversion: build-packages all
	@$(install) python3-venv
	test -e build/conversion-venv || python3 -m venv build/conversion-venv
	build/conversion-venv/bin/pip install --quiet onnx==1.20.0 onnxruntime tensorflow-cpu
	build/conversion-venv/bin/python tests/convert/check_runtimes.py

test-gradients: test-packages bench-packages
	$(compile_tests) --target gradient_arithmetic gradient_layers gradient_movement
	$(bench_python) tests/gradient/check_runtimes.py
	$(bench_python) bench/training.py gradients

test-examples: bench-packages
	$(bench_python) bench/check_examples.py

test-viewers: build-packages all
	@$(install) chromium chromium-driver graphviz python3-selenium
	$(PYTHON) tests/profiler/check_viewers.py

gpu-check: gpu-programs
	@build/tests/gpu-check.sh build/gpu-results

gpu-bundle: gpu-programs
	@tests/cuda/bundle.sh build

# Benchmarks
.PHONY: bench bench-converters bench-training bench-layout bench-scaling bench-profiler

bench: bench-models
	$(bench_python) bench/optimizers.py build/models/*
	$(bench_python) bench/executors.py build/models/*.torch.onnx build/models/resnet50.plain.onnx

bench-converters: build-packages all
	test -e build/converter-venv || python3.12 -m venv build/converter-venv
	build/converter-venv/bin/pip install --quiet --upgrade -r bench/converter-requirements.txt
	build/converter-venv/bin/python bench/converters.py
	build/converter-venv/bin/python bench/converters.py --lite

bench-training: bench-packages
	$(bench_python) bench/training.py steps

bench-layout: test-packages
	$(compile_tests) --target layout_scaling
	build/bin/layout_scaling

bench-scaling: build-packages all
	$(PYTHON) bench/scaling.py

bench-profiler: test-packages
	$(compile_tests) --target graphopt-cli profiler_races
	@python3 bench/check_profiler.py --help

# What those need
.PHONY: build-packages test-packages bench-packages bench-models random-sweep gpu-programs

build-packages:
	@$(install) $(BUILD_PACKAGES)

test-packages:
	@$(install) $(TEST_PACKAGES)

bench-packages: build-packages all
	@$(install) python3-venv
	test -e $(bench_python) || python3 -m venv build/bench-venv
	$(bench_python) -m pip install --quiet --upgrade -r bench/requirements.txt

bench-models: bench-packages
	$(bench_python) bench/models.py build/models

random-sweep: test-packages
	$(compile_tests) --target random_sweep

gpu-programs: test-packages
	$(call configure,build,-DGRAPHOPT_TESTS=ON)
	@grep -q cupti/cupti.c build/compile_commands.json || \
	    { echo "The GPU checks need the CUDA toolkit 13 with CUPTI, and cuDNN 9. CMake did not find them." >&2; exit 4; }
	$(call compile,build) --target graphopt-cli gpu_check
