#!/usr/bin/env bash
# Builds build-static/pyrometer, which needs no shared library.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build
curl=$CACHE/curl
if ! cmp -s scripts/build-curl.sh "$curl/recipe"; then
    scripts/build-curl.sh "$curl"
    cp scripts/build-curl.sh "$curl/recipe"
fi
PKG_CONFIG_PATH=$curl${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} configure build-static -DPYRO_STATIC=ON
# The linker warns of glibc's name lookups, which src/cli/static_nss.c makes safe.
say "building build-static/pyrometer"
quietly compile build-static pyrometer
