#!/usr/bin/env bash
# fuzz.sh [SECONDS [NAME...]] runs the fuzzers, JOBS at once.
# What they learn stays in build-fuzz/corpus/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

seconds=${1-10}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "\"$seconds\" is not a number of seconds; see \"./dev --help\""
names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(basename -s .c tests/fuzz/*.c)
for name in "${names[@]}"; do
    [[ -f tests/fuzz/$name.c ]] || die "there is no fuzzer \"$name\"; see tests/fuzz/"
done

need build fuzz
configure build-fuzz -DCMAKE_C_COMPILER=clang -DPYRO_FUZZ=ON -DPYRO_SANITIZE=address,undefined
compile build-fuzz "${names[@]/#/fuzz_}"

# fuzz SECONDS NAME
fuzz() {
    local folders=("build-fuzz/corpus/$2")
    mkdir -p "${folders[0]}"
    [[ ! -d tests/fuzz/seeds/$2 ]] || folders+=("tests/fuzz/seeds/$2")
    say "fuzzing $2 for $1 s"
    quietly "build-fuzz/tests/fuzz/fuzz_$2" -max_total_time="$1" -timeout=30 -verbosity=0 \
        -artifact_prefix="build-fuzz/$2-" "${folders[@]}" || die "the fuzzer $2 found the fault above"
}

export -f die fuzz quietly say
printf '%s\0' "${names[@]}" | xargs -0 -n 1 -P "$JOBS" bash -c 'fuzz "$@"' - "$seconds"
