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

# The kernel's verifier checks BPF programs, and the programs that tests profile misbehave on purpose.
check_c() {
    export -f quietly
    sources 'src/*.c' 'examples/*.c' 'tests/unit/*.c' 'tests/fuzz/*.c' ':!*.bpf.c' |
        xargs -0 -n 1 -P "$JOBS" bash -c 'quietly "$@"' - \
            clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option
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
check eslint npm --prefix ui --silent run lint
check tsc npm --prefix ui --silent run typecheck
check clang-tidy check_c
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
