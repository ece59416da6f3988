#!/bin/sh
# image-root.sh TARBALL FOLDER lays out the files of the container image.
set -eu
mkdir -p "$2/tmp" "$2/usr/bin" "$2/usr/share/doc/pyrometer" "$2/etc/ssl/certs" "$2/var/lib/pyrometer"
tar -xf "$1" -C "$2/usr/bin" --strip-components 2 --wildcards '*/bin/pyrometer'
tar -xf "$1" -C "$2/usr/share/doc/pyrometer" --strip-components 4 --wildcards '*/share/doc/pyrometer/LICENSE*'

# A hard link, so that COPY --from takes either name alone.
ln "$2/usr/bin/pyrometer" "$2/usr/bin/pyroscope"
cp /etc/ssl/certs/ca-certificates.crt "$2/etc/ssl/certs"
echo 'pyrometer:x:10001:10001::/var/lib/pyrometer:' >"$2/etc/passwd"
echo 'pyrometer:x:10001:' >"$2/etc/group"
