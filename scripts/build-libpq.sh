#!/usr/bin/env bash
# build-libpq.sh PREFIX installs a static libpq with TLS. The system's own cannot be linked
# statically, as it pulls in Kerberos and LDAP.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prefix=$1
# shellcheck source=scripts/source-package.sh
source scripts/source-package.sh

say "building a minimal libpq in ${prefix#"$ROOT"/}"
fetch_source libpq5
cd "$work"/postgresql-*/
CFLAGS="-Os -ffunction-sections -fdata-sections -fstack-protector-strong" quietly ./configure \
    --with-ssl=openssl --without-readline --without-zlib --without-icu --sysconfdir=/etc/postgresql-common
quietly make -C src/backend generated-headers
quietly make -j "$JOBS" -C src/port libpgport_shlib.a
quietly make -j "$JOBS" -C src/common libpgcommon_shlib.a
quietly make -j "$JOBS" -C src/interfaces/libpq libpq.a

archives=(src/interfaces/libpq/libpq.a src/common/libpgcommon_shlib.a src/port/libpgport_shlib.a)
mkdir -p "$prefix"
cp "${archives[@]}" src/interfaces/libpq/libpq-fe.h src/include/{postgres_ext,pg_config_ext}.h "$prefix"
cp COPYRIGHT "$prefix/copyright"
cat >"$prefix/libpq.pc" <<END
Name: libpq
Description: libpq with TLS alone
Version: $(sed -n 's/^VERSION = //p' src/Makefile.global)
Requires.private: openssl
Cflags: -I$prefix
Libs: ${archives[*]/#*\//$prefix/}
END
