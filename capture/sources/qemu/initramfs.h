/* Makes the guest's initial file system: its first process, the kernel's modules, and its errand.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define HOW_TO_GET_A_KERNEL                                                                        \
    "\nTo get Debian's, without root:\n"                                                           \
    "  apt-get download $(apt-cache depends -i --recurse linux-image-amd64 |\n"                    \
    "      grep -E '^linux-(image|binary|modules)-[0-9].*amd64$')\n"                               \
    "  for package in linux-*.deb; do dpkg -x $package kernel; done\n"                             \
    "and then give --kernel $(find kernel -name 'vmlinuz*')"

bool initramfs_write(FILE *out, const char *image, char *const *command, Error *error);
