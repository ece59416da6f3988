#!/usr/bin/env bash
# notices.sh prints the notices of other people's work in the static binary and the library.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

heading() {
    printf '\n%s\n%s\n\n' "$1" "${1//?/=}"
}

# Those that hold the archives which the binary is linked with, and llhttp's sources.
packages() {
    local name
    {
        ninja -C build-static -t commands pyrometer | tail -n 1 | grep -o ' -l[^ ]*' | cut -c 4-
        printf '%s\n' c gcc
    } | while read -r name; do
        dpkg-query --search "*/lib$name.a" 2>/dev/null || true
    done | cut -d : -f 1 | grep -v -e -cross -e '^musl' -e '^lib32' -e '^libx32'
    dpkg-query --search '*/llhttp.c' '*/libllhttp.a' 2>/dev/null | cut -d : -f 1 || true
}

cat <<'END'
Pyrometer's binary and library contain the work below, unchanged. Each part's source is the source
package of the version named, in the distribution that it was built on. The GNU C Library and libelf,
which are in the binary alone, are under the LGPL: to link it with other versions of them, run
"./dev static" in Pyrometer's source.
END

mapfile -t names < <(packages | sort -u)
for name in "${names[@]}"; do
    heading "$(dpkg-query --show --showformat '${source:Package} ${source:Version}\n' "$name" | head -n 1)"
    cat "/usr/share/doc/$name/copyright"
done
for name in curl libpq; do
    heading "$name $(sed -n 's/^Version: //p' "$CACHE/$name"/lib*.pc)"
    cat "$CACHE/$name/copyright"
done
for name in preact uplot @fontsource-variable/inter; do
    heading "$name, in the web page"
    cat "ui/node_modules/$name/LICENSE"
done
for name in Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3; do
    heading "/usr/share/common-licenses/$name"
    cat "/usr/share/common-licenses/$name"
done
