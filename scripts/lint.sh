#!/usr/bin/env bash
# Runs every check, quick ones first, and then names those that failed.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python unit interpreters format lint
need_venv
# clang-tidy needs the compiler's flags and the generated headers.
configure build -DPYRO_TESTS=ON
quietly compile build
export -f quietly

check_python_types() {
    sources '*.py' ':!tests/' | MYPYPATH=tests:bindings/python xargs -0 "$VENV/bin/mypy" --no-error-summary
}

check_shell() {
    sources dev .ci/run tests/vm/{init,run} deploy/debian/{postinst,prerm} '*.sh' | xargs -0 shellcheck --external-sources
}

# tidy_each TIDY_ARG... checks the files on stdin. The arguments follow each file's name.
# The analyzer's default budget, 225,000 steps a function, takes a quarter of CI's time.
tidy_each() {
    local budget=(--extra-arg=-{Xclang,analyzer-config,Xclang} --extra-arg=max-nodes=40000)
    xargs -0 -I FILE -P "$JOBS" bash -c 'quietly "$@"' - clang-tidy --quiet "${budget[@]}" FILE "$@"
}

# The kernel's verifier checks BPF programs.
check_c() {
    sources 'src/*.c' 'examples/*.c' 'tests/unit/*.c' 'bench/fleet/*.c' ':!*.bpf.c' |
        tidy_each -p build --extra-arg=-Wno-unknown-warning-option
}

# What CMake does not build has no recorded flags.
check_other_c() {
    local flags=(-- -D_GNU_SOURCE=1 -Wno-macro-redefined -Iinclude -Isrc) status=0 folder
    for folder in /usr/include/{python3*,ruby-*,*/ruby-*,php/*{,/main,/Zend,/TSRM}}; do
        flags+=(-isystem "$folder")
    done
    sources 'tests/fuzz/*.c' | tidy_each -p build --extra-arg=-Wno-missing-prototypes || status=1
    sources 'tests/programs/*.c' '*.cpp' | tidy_each "${flags[@]}" || status=1
    sources 'bench/*.c' ':!bench/fleet' |
        tidy_each "${flags[@]}" -DOURS -idirafter "$(cc -print-file-name=include)" || status=1
    return "$status"
}

check_javascript() {
    npm --prefix ui --silent run lint &&
        sources 'tests/*.js' 'bench/*.js' |
        xargs -0 ui/node_modules/.bin/eslint --max-warnings 0 -c tests/eslint.config.js
}

check_ruby() {
    sources '*.rb' '*.ru' '*.gemspec' | xargs -0r rubocop --cache false --format quiet
}

check_php() {
    sources '*.php' | xargs -0r -n 1 bash -c 'quietly "$@"' - php -l
}

# The SDK's shop is compiled, with the same flags, by ./dev sdks.
check_java() {
    sources 'tests/programs/*.java' 'bench/*.java' |
        xargs -0r -n 1 javac -Xlint:all -Werror -d build/lint-classes
}

# Without the library, which nothing here links.
check_crates() {
    if ! has_recent_rust; then
        say "skipped: the crates need Rust 1.89"
        [[ -z ${CI-} ]]
        return
    fi
    local clippy=(env PYROMETER_BUILD=none CARGO_TARGET_DIR="$CACHE/cargo/lint" cargo clippy --quiet)
    (cd bindings/rust && "${clippy[@]}" --locked --all-features -- --deny=warnings) &&
        (cd tests/bindings/rust && "${clippy[@]}" --locked --all-targets -- --deny=warnings) &&
        (cd bench/rust && "${clippy[@]}" -- --deny=warnings)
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
check rubocop check_ruby
check "php -l" check_php
check javac check_java
check "go vet" env PYTHONPATH=tests "$VENV/bin/python" -m sdks.lint go
check clippy env PYTHONPATH=tests "$VENV/bin/python" -m sdks.lint rust
check "clippy on crates" check_crates
check clang-tidy check_c
check "clang-tidy on programs" check_other_c
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
