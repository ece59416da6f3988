#!/usr/bin/env bash
# bindings.sh [PYTEST_ARG...] builds the crate, the wheels and the gems in dist/, and tests them.
# Each language has a package for this machine, and one that does nothing, for all other systems.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python interpreters bindings
has_recent_rust || die "this needs Rust 1.89 or later, as from rustup"
need_venv
scripts/install-runtimes.sh
scripts/static.sh
configure build
compile build pyrometer libpyrometer libpyrometer_static

export PYROMETER_BUILD=$ROOT/build/native
PYROMETER_BUILD=build bindings/native.sh "$ROOT/build/native" libpyrometer.so libpyrometer.a
PYROMETER_BUILD=build-static bindings/native.sh "$ROOT/build/native" pyrometer

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
sources bindings | xargs -0 cp --parents -t "$stage"
scripts/notices.sh >"$stage/LICENSE-THIRD-PARTY"
for language in python ruby rust; do
    cp LICENSE "$stage/LICENSE-THIRD-PARTY" "$stage/bindings/$language"
done
mkdir -p dist
rm -f dist/pyrometer-*.{whl,gem,crate}
cd "$stage/bindings"

for parts in "$PYROMETER_BUILD" none; do
    (cd python && PYROMETER_BUILD=$parts quietly "$VENV/bin/hatchling" build -t wheel -d "$ROOT/dist")
done
rm native.sh

(cd ruby && quietly gem build pyrometer.gemspec)
cp "$PYROMETER_BUILD/libpyrometer.so" ruby/lib/pyrometer
(cd ruby && quietly gem build pyrometer.gemspec)

install -D -m 644 -t "rust/lib/$(uname -m)-unknown-linux-gnu" "$PYROMETER_BUILD/libpyrometer.a"
(cd rust && quietly cargo package --no-verify --exclude-lockfile --target-dir target)
mv ruby/*.gem rust/target/package/*.crate "$ROOT/dist"

cd "$ROOT"
PYRO_TEST_RUNTIMES=${PYRO_TEST_RUNTIMES:-all} e2e_tests tests/bindings "$@"
