#!/usr/bin/env bash
# Builds build-static/pyrometer, which needs no shared library.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build
curl=$CACHE/curl
[[ $curl/libcurl.pc -nt scripts/build-curl.sh ]] || scripts/build-curl.sh "$curl"
PKG_CONFIG_PATH=$curl${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} configure build-static -DPYRO_STATIC=ON
compile build-static pyrometer
