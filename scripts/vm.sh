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

# configure_across FOLDER MACHINE SYSROOT
configure_across() {
    local triplet=$2-linux-gnu root=$3
    # The cross compiler has a libc of its own, whose headers must not mix with the guest's.
    local flags="-isystem $root/usr/include/$triplet -isystem $root/usr/include"
    PKG_CONFIG_SYSROOT_DIR=$root \
        PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig:$root/usr/share/pkgconfig \
        configure "$1" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$2" \
        -DCMAKE_SYSROOT="$root" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_C_COMPILER="$triplet-gcc" -DCMAKE_C_FLAGS="$flags" \
        -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -g1 -DNDEBUG"
}

# in_guest MACHINE [PYTEST_ARG...]
in_guest() {
    local machine=$1 guest=$CACHE/vm/$1 build=build
    scripts/guest-root.sh "$machine" "$guest"
    if [[ $machine == "$(uname -m)" ]]; then
        configure "$build"
    else
        build="build-$machine"
        configure_across "$build" "$machine" "$guest/root"
    fi
    compile "$build" --quiet pyrometer libpyrometer
    local boot=(env PYTHONPATH=tests "$VENV/bin/python" -m vm.boot "$machine" "$guest" "$build")
    boot+=("${@:2}")
    run_sampled "${boot[@]}" || { (($? == 2)) && "${boot[@]}"; }
}

if ((${#machines[@]} == 1)); then
    in_guest "${machines[0]}" "$@"
else
    meanwhile in_guest aarch64 "$@"
    in_guest x86_64 "$@"
    rejoin
fi
