#!/usr/bin/env bash
# test.sh [PYTEST_ARG...] builds, then runs the unit, UI and end-to-end tests.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python unit workloads test
need_venv
configure build -DPYRO_TESTS=ON
compile build

unit_tests build
npm --prefix ui --silent test
"$VENV/bin/python" -m pytest "$@"
