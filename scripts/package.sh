#!/usr/bin/env bash
# package.sh builds the tarball and the .deb in dist/. package.sh test [PYTEST_ARG...] also tests them.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need build python
scripts/static.sh
configure build
compile build pyrometer libpyrometer libpyrometer_static

umask 022
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
version=$(build-static/pyrometer version | cut -d ' ' -f 2)
name=pyrometer-$version-linux-$(uname -m)

# make_tree PREFIX
make_tree() {
    quietly cmake --install build --prefix "$1"
    strip --strip-debug -o "$1/bin/pyrometer" build-static/pyrometer
    find "$1" -type f -name 'libpyrometer.*' -exec strip --strip-debug {} +
    python3 scripts/manual.py "$1/bin/pyrometer" "$1/share"
    gzip -9n "$1/share/man/man1/pyrometer.1"
    scripts/notices.sh >"$1/share/doc/pyrometer/LICENSE-THIRD-PARTY"
    cp -r --no-preserve=mode README.md docs "$1/share/doc/pyrometer"
}

# The name pyroscope is left out, as that project's own package has it.
make_deb() {
    local root=$stage/deb architecture glibc unit
    mkdir -p "$root/DEBIAN"
    cp -a "$1" "$root/usr"
    cp LICENSE "$root/usr/share/doc/pyrometer/copyright"
    install -D -m 644 -t "$root/usr/lib/systemd/system" deploy/systemd/*.service
    for unit in pyrometer-{server,ebpf}; do
        install -D -m 600 "deploy/debian/$unit.default" "$root/etc/default/$unit"
        echo "/etc/default/$unit" >>"$root/DEBIAN/conffiles"
    done
    install -t "$root/DEBIAN" deploy/debian/{postinst,prerm}
    install -m 644 -t "$root/DEBIAN" deploy/debian/{shlibs,triggers}
    architecture=$(dpkg --print-architecture)
    glibc=$(objdump -T build/libpyrometer.so | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
    sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/${glibc#GLIBC_}/" \
        -e "s/@KIB@/$(du -sk "$root" | cut -f 1)/" deploy/debian/control >"$root/DEBIAN/control"
    quietly dpkg-deb --root-owner-group --build "$root" "dist/pyrometer_${version}_$architecture.deb"
}

mkdir -p dist
rm -f dist/pyrometer-*.tar.gz dist/pyrometer_*.deb
make_tree "$stage/$name"
make_deb "$stage/$name"
ln -s pyrometer "$stage/$name/bin/pyroscope"
tar -czf "dist/$name.tar.gz" --owner=0 --group=0 -C "$stage" "$name"
say "built" dist/pyrometer-*.tar.gz dist/pyrometer_*.deb

[[ ${1-} == test ]] || exit 0
need workloads cluster deploy
scripts/install-runtimes.sh dotnet-10 kubernetes seaweedfs deploy
need_venv
"$VENV/bin/python" -m pytest -n 3 tests/deploy "${@:2}"
