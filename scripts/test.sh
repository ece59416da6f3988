#!/usr/bin/env bash
# test.sh [PYTEST_ARG...] builds, then runs the unit, UI and end-to-end tests.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
source scripts/meanwhile.sh

need build python unit
configure build -DPYRO_TESTS=ON

# The build gets a head start during the downloads. Those may replace a header or a compiler under
# it, so only the second run's result counts.
meanwhile compile build
need workloads interpreters test
need_venv
rejoin >/dev/null || true
compile build

meanwhile npm --prefix ui --silent test
unit_tests build
rejoin
e2e_tests "$@"
