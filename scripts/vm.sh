#!/usr/bin/env bash
# vm.sh [x86_64|aarch64] [PYTEST_ARG...] runs the collectors' tests on Linux 6.1, in QEMU.
# With no architecture it runs both, side by side.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
source scripts/meanwhile.sh

machines=(x86_64 aarch64)
if [[ ${1-} == x86_64 || ${1-} == aarch64 ]]; then
    machines=("$1")
    shift
fi

need build python vm "${machines[@]/#/vm-}"
need_venv

# in_guest MACHINE [PYTEST_ARG...]
in_guest() {
    local machine=$1 guest=$CACHE/vm/$1 build=build
    scripts/guest-root.sh "$machine" "$guest"
    if [[ $machine == "$(uname -m)" ]]; then
        configure "$build"
    else
        build="build-$machine"
        PKG_CONFIG_SYSROOT_DIR=$guest/root \
            PKG_CONFIG_LIBDIR=$guest/root/usr/lib/$machine-linux-gnu/pkgconfig:$guest/root/usr/share/pkgconfig \
            configure "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$machine" \
            -DCMAKE_C_COMPILER="$machine-linux-gnu-gcc" -DCMAKE_SYSROOT="$guest/root" \
            -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -g1 -DNDEBUG"
    fi
    compile "$build" --quiet pyrometer libpyrometer
    PYTHONPATH=tests "$VENV/bin/python" -m vm.boot "$machine" "$guest" "$build" "${@:2}"
}

if ((${#machines[@]} == 1)); then
    in_guest "${machines[0]}" "$@"
else
    meanwhile in_guest aarch64 "$@"
    in_guest x86_64 "$@"
    rejoin
fi
