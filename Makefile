# The everyday commands; `make help` lists them. Each sets up what it needs, under .venv and build.

PYTHON ?= python3
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

BIN := .venv/bin
MAKEFLAGS += --no-print-directory

# The machine's CMake if it is 3.21 or newer, and otherwise one from pip.
ifeq ($(shell cmake --version 2>/dev/null | awk -F '[ .]' 'NR == 1 {print ($$3 * 100 + $$4 >= 321)}'),1)
CMAKE := cmake
CTEST := ctest
else
CMAKE := $(BIN)/cmake
CTEST := $(BIN)/ctest
CMAKE_FROM_PIP := $(CMAKE)
endif

C_FILES = $(shell find bench include src cli python plugins examples tests tools -name '*.[ch]' -o -name '*.cl' -o -name '*.cpp')
WITH_PYTHON := -DLANNER_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python"

# $(call pytest,PRESET) runs pytest on the package and the command in that preset's folder.
pytest = PYTHONPATH="$(CURDIR)/build/$(1)/python" LANNER_BUILD=build/$(1) $(BIN)/python -m pytest \
	--numprocesses $(JOBS) --dist loadfile

.NOTPARALLEL:
.PHONY: help build demo test test-full test-slow test-models test-serve test-sanitize test-neon
.PHONY: test-threads coverage fuzz lint format docs bench bench-serve clean

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

build: .venv/headers.ready .venv/numpy.ready $(CMAKE_FROM_PIP) ## Build everything, in build/release
	$(CMAKE) --preset release $(WITH_PYTHON)
	$(CMAKE) --build --preset release --parallel $(JOBS)

DEMO_FILES = $(if $(MODEL),"$(MODEL)",examples/digits/digits.onnx examples/digits/sample.npy)

demo: $(CMAKE_FROM_PIP) ## Classify a handwritten 7, or run MODEL=path [ARGS="NAME=FILE ..."]
	$(CMAKE) --preset release -DLANNER_PYTHON=OFF
	$(CMAKE) --build --preset release --parallel $(JOBS) --target lanner_command
	build/release/bin/lanner run $(DEMO_FILES) $(ARGS)

test: .venv/test.ready build ## Run the C and Python tests [ARGS="-k conv"]
	$(CTEST) --preset release --parallel $(JOBS)
	$(call pytest,release) $(ARGS)

test-slow: .venv/test.ready build ## Run the tests that install with pip or need large models
	$(call pytest,release) -m "slow and not heavy" $(ARGS)

test-models: .venv/test.ready build ## Hold whole models' outputs to ONNX Runtime's (needs 5 GB)
	$(call pytest,release) -m "slow or heavy" tests/models $(ARGS)

# $(call serving,ARGUMENTS) runs Python in the environment that has MLServer.
serving = PYTHONPATH="$(CURDIR)/build/release/python" LANNER_BUILD=build/release .venv/serve/bin/python $(1)

test-serve: .venv/serve.ready build ## Test `lanner serve`
	$(call serving,-m pytest tests/serve $(ARGS))

test-full: test test-serve ## Run all four of those
	$(call pytest,release) -m "slow or heavy" $(ARGS)

# Python is not built with ASan, so the runtime is preloaded, together with the C++ library whose
# exceptions it intercepts. Python frees little at exit, so the C tests and the command find leaks.
SANITIZED_PYTHON = ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6"

test-sanitize: .venv/test.ready .venv/headers.ready $(CMAKE_FROM_PIP) ## Test under GCC's ASan and UBSan
	CC=gcc $(CMAKE) --preset asan $(WITH_PYTHON)
	$(CMAKE) --build --preset asan --parallel $(JOBS)
	$(CTEST) --preset asan --parallel $(JOBS)
	$(SANITIZED_PYTHON) $(call pytest,asan) --capture=sys \
		--ignore=tests/bench --ignore=tests/install --ignore=tests/devices/test_oclgrind.py $(ARGS)

test-threads: $(CMAKE_FROM_PIP) ## Load and run on many threads under ThreadSanitizer
	CC=gcc $(CMAKE) --preset tsan -DLANNER_GPU=OFF -DLANNER_LIBRARIES=OFF
	$(CMAKE) --build --preset tsan --parallel $(JOBS) --target api_hosts_test
	setarch -R $(CTEST) --preset tsan -R api_hosts_test

coverage: .venv/test.ready .venv/headers.ready $(CMAKE_FROM_PIP) ## Count the lines of src that `make test` runs
	CC=gcc $(CMAKE) --preset coverage $(WITH_PYTHON)
	$(CMAKE) --build --preset coverage --parallel $(JOBS)
	find build/coverage -name '*.gcda' -delete
	$(CTEST) --preset coverage --parallel $(JOBS)
	$(call pytest,coverage) --ignore=tests/install $(ARGS)
	$(BIN)/python tools/coverage.py build/coverage

build/fuzz/seeds: | .venv/test.ready build
	LANNER_SEEDS=$@ $(call pytest,release) -p tests.fuzz.harvest tests/ops tests/passes tests/faults \
		tests/format tests/runtime/test_control_flow.py --ignore=tests/ops/test_backend.py

fuzz: build/fuzz/seeds ## Fuzz with Clang's libFuzzer [ARGS="SECONDS TARGET ..."]
	$(CMAKE) --preset fuzz
	$(CMAKE) --build --preset fuzz --parallel $(JOBS)
	tools/fuzz.sh $(or $(ARGS),1200)

test-neon: $(CMAKE_FROM_PIP) ## Run the C tests for Arm under QEMU (see cmake/aarch64.cmake)
	$(CMAKE) --preset aarch64 -DLANNER_WERROR=ON
	$(CMAKE) --build --preset aarch64 --parallel $(JOBS)
	$(CTEST) --preset aarch64 --parallel $(JOBS)

LINT_BUILD ?= build/lint

lint: .venv/lint.ready .venv/headers.ready $(CMAKE_FROM_PIP) ## Run the linters (needs clang-tidy and oneDNN)
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/check_includes.py
	CC=gcc LANNER_PTX=$(or $(LANNER_PTX),OFF) $(CMAKE) --preset release -B $(LINT_BUILD) \
		-DLANNER_WERROR=ON $(WITH_PYTHON)
	$(CMAKE) --build $(LINT_BUILD) --parallel $(JOBS)
	$(BIN)/python tools/tidy.py $(LINT_BUILD)
	CC=gcc $(CMAKE) -S plugins/onednn -B build/lint-onednn -DCMAKE_C_FLAGS=-Werror \
		-DLANNER_INCLUDE_DIR="$(CURDIR)/include" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	$(CMAKE) --build build/lint-onednn --parallel $(JOBS)
	$(BIN)/python tools/tidy.py build/lint-onednn
	@# For clang-tidy, the double's headers are enough. Cambricon's plug-in needs the real ones.
	$(CMAKE) -S plugins/kunlun -B build/lint-kunlun -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
		-DXRE_HOME="$(CURDIR)/tests/devices/doubles/kunlun" -DXRE_LIBRARY=m -DXDNN_LIBRARY=m
	$(BIN)/python tools/tidy.py build/lint-kunlun

format: .venv/lint.ready ## Format the C and Python sources
	@echo clang-format; $(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

docs: .venv/test.ready build ## Write docs/operators.md from the operator table
	LANNER_BUILD=build/release $(BIN)/python -m tests.docs.operators_page

bench: .venv/bench.ready build ## Race Lanner against ONNX Runtime and OpenVINO [ARGS=--help]
	PYTHONPATH="$(CURDIR)/build/release/python" $(BIN)/python -m bench $(ARGS)

bench-serve: .venv/serve.ready build ## Load `lanner serve` with 32 clients, and check every reply
	$(call serving,-m bench.serving $(ARGS))

clean: ## Remove what was built, but keep .venv
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

# Set-up. Each .ready file records a step that is done. ---------------------------------------------

.venv/pip.ready:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Lanner needs Python 3.11 or newer: name one with make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv --without-pip .venv
	@# Debian's Python may lack ensurepip, but then its pip can fill the environment.
	$(BIN)/python -m ensurepip >/dev/null || $(PYTHON) -m pip --python $(BIN)/python install pip || { \
		echo "This Python has no pip: on Debian or Ubuntu, install python3-venv" >&2; exit 1; }
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/headers.ready: | .venv/pip.ready
	@test -e "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" \
		|| { echo "Python.h is missing: on Debian or Ubuntu, install python3-dev" >&2; exit 1; }
	@touch $@

.venv/numpy.ready: | .venv/pip.ready
	$(BIN)/python -m pip install --quiet numpy
	@touch $@

# The tests pin ONNX Runtime and the race wants the newest, so each set-up undoes the other.
.venv/test.ready .venv/lint.ready: .venv/%.ready: pyproject.toml | .venv/pip.ready
	@rm -f .venv/bench.ready
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@

.venv/serve.ready: pyproject.toml | .venv/pip.ready
	$(PYTHON) -m venv --without-pip .venv/serve
	$(BIN)/python -m pip --python .venv/serve/bin/python install --quiet --group serve
	@touch $@

.venv/bench.ready: bench/requirements.txt | .venv/pip.ready
	@rm -f .venv/test.ready .venv/lint.ready
	$(BIN)/python -m pip install --quiet --upgrade --requirement $<
	@touch $@

$(BIN)/cmake: | .venv/pip.ready
	$(BIN)/python -m pip install --quiet 'cmake>=3.21'
