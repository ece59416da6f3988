#!/usr/bin/env bash
# runtimes.sh [PYTEST_ARG...] installs runtimes.txt, and runs the tests that use any of it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

scripts/install-runtimes.sh
need build python workloads interpreters test
need_venv
configure build
compile build pyrometer libpyrometer
PYRO_TEST_RUNTIMES=${PYRO_TEST_RUNTIMES:-all} \
    PYRO_TEST_KUBERNETES=${PYRO_TEST_KUBERNETES:-$CACHE/runtimes/kubernetes/bin} \
    e2e_tests -m runtimes "$@"
