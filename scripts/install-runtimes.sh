#!/usr/bin/env bash
# install-runtimes.sh [NAME...] makes .cache/runtimes/NAME hold what runtimes.txt lists, from
# conda-forge: for those names, or for all.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

while read -ra line; do
    [[ ${line[0]-#} != \#* ]] || continue
    [[ $# == 0 || " $* " == *" ${line[0]} "* ]] || continue
    folder=$CACHE/runtimes/${line[0]} packages=("${line[@]:1}")
    [[ -f $folder/recipe && $(<"$folder/recipe") == "${packages[*]}" ]] && continue
    have micromamba || die "${line[0]} comes from conda-forge, which takes micromamba:" \
        "install it as the Mamba project's \"Micromamba Installation\" page says, and put it on PATH"
    say "installing ${packages[*]} in ${folder#"$ROOT"/}"
    rm -rf "$folder"
    quietly micromamba create --yes --quiet --prefix "$folder" --override-channels \
        --channel conda-forge "${packages[@]}" </dev/null
    echo "${packages[*]}" >"$folder/recipe"
done <scripts/runtimes.txt
