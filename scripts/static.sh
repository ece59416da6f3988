#!/usr/bin/env bash
# Builds build-static/pyrometer, which needs no shared library.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
source scripts/meanwhile.sh

# build_once NAME makes .cache/NAME, unless the same script has made it before.
build_once() {
    cmp -s "scripts/build-$1.sh" "$CACHE/$1/recipe" && return
    "scripts/build-$1.sh" "$CACHE/$1" && cp "scripts/build-$1.sh" "$CACHE/$1/recipe"
}

need build static
meanwhile build_once libpq
build_once curl
rejoin
PKG_CONFIG_PATH=$CACHE/curl:$CACHE/libpq${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} \
    configure build-static -DPYRO_STATIC=ON
# The linker warns of glibc's name lookups, which src/cli/static_nss.c makes safe.
say "building build-static/pyrometer"
quietly compile build-static pyrometer
