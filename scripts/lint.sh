#!/usr/bin/env bash
# Runs every check, quick ones first, and then names those that failed.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python unit format lint
need_venv
# clang-tidy needs the compiler's flags and the generated headers.
configure build -DPYRO_TESTS=ON
quietly compile build

check_python_types() {
    sources '*.py' ':!tests/' | MYPYPATH=tests xargs -0 "$VENV/bin/mypy" --no-error-summary
}

check_shell() {
    sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
}

# tidy_each TIDY_ARG... checks the files on stdin. The arguments follow each file's name.
# The analyzer's default budget, 225,000 steps a function, takes a quarter of CI's time.
tidy_each() {
    local budget=(--extra-arg=-{Xclang,analyzer-config,Xclang} --extra-arg=max-nodes=40000)
    export -f quietly
    xargs -0 -I FILE -P "$JOBS" bash -c 'quietly "$@"' - clang-tidy --quiet "${budget[@]}" FILE "$@"
}

# The kernel's verifier checks BPF programs.
check_c() {
    sources 'src/*.c' 'examples/*.c' 'tests/unit/*.c' ':!*.bpf.c' |
        tidy_each -p build --extra-arg=-Wno-unknown-warning-option
}

# What CMake does not build has no recorded flags.
check_other_c() {
    local flags=(-- -D_GNU_SOURCE=1 -Wno-macro-redefined -Iinclude -Isrc) status=0
    sources 'tests/fuzz/*.c' | tidy_each -p build --extra-arg=-Wno-missing-prototypes || status=1
    sources 'tests/programs/*.c' '*.cpp' | tidy_each "${flags[@]}" || status=1
    sources 'bench/*.c' |
        tidy_each "${flags[@]}" -DOURS -idirafter "$(cc -print-file-name=include)" || status=1
    return "$status"
}

check_javascript() {
    npm --prefix ui --silent run lint &&
        ui/node_modules/.bin/eslint --max-warnings 0 -c tests/sdks/node/eslint.config.js tests/sdks/node
}

failed=()
check() {
    say "checking $1"
    "${@:2}" || failed+=("$1")
}

check formatting scripts/format.sh --check
check layers "$VENV/bin/python" scripts/check_layers.py src
check shellcheck check_shell
check ruff "$VENV/bin/ruff" check --quiet
check mypy check_python_types
check eslint check_javascript
check tsc npm --prefix ui --silent run typecheck
check "go vet" env PYTHONPATH=tests "$VENV/bin/python" -m sdks.lint go
check clippy env PYTHONPATH=tests "$VENV/bin/python" -m sdks.lint rust
check clang-tidy check_c
check "clang-tidy on programs" check_other_c
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
