#!/usr/bin/env bash
# fuzz.sh [SECONDS [NAME...]] runs the fuzzers. What they learn stays in build-fuzz/corpus/.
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

for name in "${names[@]}"; do
    folders=("build-fuzz/corpus/$name")
    mkdir -p "${folders[0]}"
    [[ ! -d tests/fuzz/seeds/$name ]] || folders+=("tests/fuzz/seeds/$name")
    say "fuzzing $name for $seconds s"
    quietly "build-fuzz/tests/fuzz/fuzz_$name" -max_total_time="$seconds" -timeout=30 -verbosity=0 \
        -artifact_prefix="build-fuzz/$name-" "${folders[@]}"
done
