#!/bin/sh
# native.sh FOLDER FILE... puts libpyrometer.so, libpyrometer.a or pyrometer into a package's FOLDER.
# They come from the folder that PYROMETER_BUILD names, and else are built from this checkout.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$1
shift

build=${PYROMETER_BUILD-}
if [ -z "$build" ]; then
    build=$(mktemp -d)
    trap 'rm -rf "$build"' EXIT
    if ! { cmake -G Ninja -S "$root" -B "$build" -DPYRO_WERROR=OFF && ninja -C "$build" "$@"; } >&2; then
        echo "Pyrometer could not be built. \"./dev build\", in its checkout, installs what that needs." >&2
        exit 1
    fi
fi

mkdir -p "$folder"
for file; do
    strip --strip-debug -o "$folder/$file" "$build/$file"
done
