#!/usr/bin/env bash
# sanitize.sh [PYTEST_ARG...] runs the unit and end-to-end tests under ASan and UBSan.
# sanitize.sh thread [PYTEST_ARG...] runs the library's stress tests under TSan.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1-} == thread ]]; then
    need build python workloads test
    need_venv
    configure build-tsan -DPYRO_SANITIZE=thread
    compile build-tsan libpyrometer
    # A report makes the program fail. Nothing can be preloaded in front of TSan.
    PYRO_TEST_BINARY=$ROOT/build-tsan/pyrometer e2e_tests --dist worksteal \
        tests/e2e/test_no_harm.py -k "not preload" "${@:2}"
    exit
fi

need build python unit workloads interpreters test
need_venv
configure build-asan -DPYRO_TESTS=ON -DPYRO_SANITIZE=address,undefined
compile build-asan

# Reports go to files, since a test may expect a process to fail or never see its stderr. Some of
# those processes run as another user.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1

status=0
unit_tests build-asan || status=1
# These spend their time in a browser or an emulator, where the sanitizers see nothing.
elsewhere=(--ignore-glob 'tests/e2e/test_ui_*'
    --deselect tests/e2e/test_stacks.py::test_the_unwinder_reaches_the_root_on_aarch64)
PYRO_TEST_BINARY=$ROOT/build-asan/pyrometer e2e_tests "${elsewhere[@]}" "$@" || status=1
# ASan warns of every program that uses fibers, as one test's does.
if grep -rhv "doesn't fully support makecontext" "$reports" >&2; then
    die "the sanitizers found the faults above"
fi
exit "$status"
