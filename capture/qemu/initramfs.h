/* Makes the guest's initial file system: its first process, the kernel's modules, and its errand.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define HOW_TO_GET_A_KERNEL                                                                        \
    "\nTo get Debian's, without root:\n"                                                           \
    "  apt-get download $(apt-cache depends linux-image-amd64 | grep -o 'linux-image-[0-9].*')\n"  \
    "  dpkg -x linux-image-*.deb kernel\n"                                                         \
    "and then give --kernel kernel/boot/vmlinuz-*"

bool initramfs_write(FILE *out, const char *image, char *const *command, Error *error);
