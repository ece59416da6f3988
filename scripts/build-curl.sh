#!/usr/bin/env bash
# build-curl.sh PREFIX [CMAKE_FLAG...] installs a static libcurl that speaks HTTP and HTTPS alone.
# The system's own cannot be linked statically, as it pulls in Kerberos and LDAP.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prefix=$1
shift
# shellcheck source=scripts/source-package.sh
source scripts/source-package.sh

say "building a minimal libcurl in ${prefix#"$ROOT"/}"
fetch_source curl

# Optional libraries are off by name, or whatever this machine has installed would be linked in.
quietly cmake -G Ninja -S "$work"/curl-*/ -B "$work/build" \
    -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_C_FLAGS="-ffunction-sections -fdata-sections -fstack-protector-strong" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DBUILD_EXAMPLES=OFF \
    -DBUILD_LIBCURL_DOCS=OFF -DBUILD_MISC_DOCS=OFF -DENABLE_CURL_MANUAL=OFF -DENABLE_MANUAL=OFF \
    -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_DISABLE_NTLM=ON -DCURL_DISABLE_COOKIES=ON \
    -DCURL_ZLIB=OFF -DCURL_BROTLI=OFF -DCURL_ZSTD=OFF -DUSE_NGHTTP2=OFF -DUSE_LIBIDN2=OFF \
    -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none \
    -DCURL_CA_FALLBACK=ON "$@"
quietly compile "$work/build" install
cp "$work"/curl-*/COPYING "$prefix/copyright"

# This replaces curl's own file, which names the shared OpenSSL by its path.
cat >"$prefix/libcurl.pc" <<END
Name: libcurl
Description: libcurl for HTTP and HTTPS alone
Version: $(sed -n 's/^Version: //p' "$prefix/lib/pkgconfig/libcurl.pc")
Requires.private: openssl
Cflags: -I$prefix/include -DCURL_STATICLIB
Libs: $prefix/lib/libcurl.a
END
