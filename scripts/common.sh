# shellcheck shell=bash
# What every job starts with. Jobs run from the repository's root.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=$ROOT/.cache
VENV=$CACHE/venv
JOBS=${JOBS:-$(nproc)}
cd "$ROOT"

say() {
    printf 'dev: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Debian 12's is too old for the crate's tests and their dependencies.
has_recent_rust() {
    [[ $(rustc --version) =~ ^rustc\ 1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 89))
}

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}

# configure FOLDER [CMAKE_FLAG...]
configure() {
    local folder=$1
    shift
    quietly cmake -G Ninja -S "$ROOT" -B "$folder" "$@"
}

# compile FOLDER [TARGET...]
compile() {
    local folder=$1
    shift
    ninja -C "$folder" -j "$JOBS" "$@"
}

# unit_tests FOLDER
unit_tests() {
    ctest --test-dir "$1" -j "$JOBS" --output-on-failure --no-tests=error --timeout 300
}

# run_sampled COMMAND... runs pytest. Its status is 0, 1, or 2 if the tests deserve another run.
# `tries` says how many they have had before.
run_sampled() {
    local log status=0
    log=$(mktemp)
    if ! "$@" | tee "$log"; then
        status=1
        "$VENV/bin/python" scripts/by_chance.py "$log" "${tries-0}" && status=2
    fi
    rm "$log"
    ((status != 2)) || say "these tests judge random samples, so they get new ones"
    return "$status"
}

# with_new_samples PYTEST_COMMAND... runs it, and then again those that were unlucky.
with_new_samples() {
    local which=--cache-clear tries status=2
    for ((tries = 0; status == 2; tries++)); do
        status=0
        run_sampled "$@" "$which" || status=$?
        which=--last-failed
    done
    return "$status"
}

# e2e_tests [PYTEST_ARG...] runs one file more than there are cores, as tests also wait.
e2e_tests() {
    with_new_samples "$VENV/bin/python" -m pytest -n $((JOBS < 6 ? JOBS + 1 : 6)) "$@"
}

# sources PATHSPEC... prints the files that git does not ignore, each followed by a zero byte.
sources() {
    local file
    git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -rd '' file; do
        [[ ! -f $file ]] || printf '%s\0' "$file"
    done
}

# need GROUP... makes sure that those groups of packages.txt are installed.
need() {
    scripts/install.sh "$@"
}

# packages_of GROUP... prints the lines of packages.txt in those groups, less the group's name.
packages_of() {
    local machine group rest
    machine=$(uname -m)
    while read -r group rest; do
        [[ -z $rest || " $* " != *" ${group%/"$machine"} "* ]] || echo "$rest"
    done <scripts/packages.txt
}

# Makes $VENV hold what tests/requirements.txt lists. It needs the group "python".
need_venv() {
    local installed=$VENV/requirements.txt
    [[ -x $VENV/bin/python ]] && cmp -s tests/requirements.txt "$installed" && return
    say "installing Python tools in ${VENV#"$ROOT"/}"
    python3 -m venv --clear "$VENV"
    quietly "$VENV/bin/python" -m pip install --no-input -r tests/requirements.txt
    cp tests/requirements.txt "$installed"
}
