#!/usr/bin/env bash
# guest-root.sh MACHINE FOLDER makes what a guest of ./dev vm boots from, unless it is there:
#   kernel    Debian's
#   initrd/   busybox, and the modules for the disk and the serial ports
#   root/     Debian's packages, unpacked. It is also the cross compiler's sysroot.
#   root.img  the same, as a disk
# No package's scripts run and apt keeps its state here, so this needs neither root nor emulation.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

machine=$1 folder=$2
root=$folder/root
PATH=$PATH:/usr/sbin:/sbin
[[ $machine == x86_64 ]] && architecture=amd64 || architecture=arm64

mapfile -t packages < <(
    packages_of guest
    packages_of build | grep -o '^[^ |]*-dev ' | tr -d ' '
)
recipe=$(cat scripts/guest-root.sh && echo "${packages[*]}" && grep ^pytest tests/requirements.txt)
[[ -f $folder/recipe && $(<"$folder/recipe") == "$recipe" ]] && exit

private_apt() {
    "apt-$1" -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o Dir::State="$folder/apt" -o Dir::State::Status=/dev/null -o Dir::Cache="$folder/apt" \
        -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# unpack PACKAGE_FILE FOLDER [TAR_ARG...]
unpack() {
    dpkg-deb --fsys-tarfile "$1" | tar -x -C "$2" --keep-directory-symlink --no-same-owner "${@:3}"
}

download() {
    local kernel
    mkdir -p "$folder"/apt/{lists,archives}/partial
    quietly private_apt get update || say "going on with the repositories that answered"
    kernel=$(private_apt cache depends "linux-image-cloud-$architecture" 2>/dev/null |
        grep -o 'linux-image-6\.1\..*') || die "this system's repositories lack Linux 6.1; use Debian 12"
    quietly private_apt get install -y --download-only --no-install-recommends "${packages[@]}"
    (cd "$folder/apt" && quietly private_apt get download "$kernel")
}

make_root() {
    local file link
    mkdir -p "$root"/{dev,proc,run,sys,tmp,usr/{bin,lib,lib64,sbin}}
    ln -s usr/{bin,lib,lib64,sbin} "$root"
    for file in "$folder"/apt/archives/*.deb; do
        unpack "$file" "$root" --exclude=./usr/share/{doc,info,locale,man}
    done
    # The cross linker would follow an absolute link out to this machine's own files.
    find "$root" -type l -lname '/*' | while read -r link; do
        ln -sfrT "$root$(readlink "$link")" "$link"
    done

    # What the packages' scripts would have done.
    printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >"$root/etc/passwd"
    printf '%s\n' root:x:0: nogroup:x:65534: >"$root/etc/group"
    echo 127.0.0.1 localhost >"$root/etc/hosts"
    ln -sr "$root"/usr/bin/php[0-9]* "$root/usr/bin/php"

    quietly "$VENV/bin/python" -m pip install --no-input --no-compile -c tests/requirements.txt \
        --target "$root/usr/lib/python3/dist-packages" pytest pytest-timeout
    quietly /usr/bin/python3 -m compileall -s "$root" -p / -x /lexers/ "$root"/usr/lib/python3*
}

make_initrd() {
    local image=$folder/apt/image release
    mkdir -p "$image" "$folder/initrd"
    unpack "$folder"/apt/linux-image-*.deb "$image"
    mv "$image"/boot/vmlinuz-* "$folder/kernel"
    release=$(basename "$image"/lib/modules/*)
    depmod -b "$image" "$release"
    modprobe -d "$image" -S "$release" --show-depends -a virtio_{pci,blk,console} ext4 |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | xargs cp -v -t "$folder/initrd" |
        sed "s|.*/||; s|'||" >"$folder/initrd/modules"
    cp "$root/usr/bin/busybox" "$folder/initrd"
}

have apt-get || die "the guests are made of Debian's packages; run this on Debian 12"
say "making the $machine guest in ${folder#"$ROOT"/}"
rm -rf "$folder"
umask 022
download
make_root
make_initrd
quietly mke2fs -t ext4 -O ^has_journal -d "$root" "$folder/root.img" 2G
rm -rf "$folder/apt"
echo "$recipe" >"$folder/recipe"
