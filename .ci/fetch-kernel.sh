# shellcheck shell=bash
# fetch_kernel RELEASE: unpacks Debian's kernel as docs/kernel.md says, and prints its image's path.
# An empty release is this system's own.
fetch_kernel() {
    if [ ! -d build-kernel/kernel ]; then
        mkdir -p build-kernel
        apt-get update -qq
        (
            cd build-kernel || exit
            apt-cache -o "APT::Default-Release=$1" depends -i --recurse linux-image-amd64 |
                grep -E '^linux-(image|binary|modules)-[0-9].*amd64$' | xargs apt-get download -qq
            for package in linux-*.deb; do dpkg -x "$package" kernel; done
        )
    fi >&2
    find build-kernel/kernel -name 'vmlinuz*'
}
