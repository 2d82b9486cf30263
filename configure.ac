AC_INIT([smpsim], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: ${CFLAGS="-g -O3"}
AC_PROG_CC
AC_PROG_RANLIB
ARFLAGS=cr
AC_SUBST([ARFLAGS])
m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing; on Debian, install pkg-config])])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([ZLIB], [zlib], [],
  [AC_MSG_ERROR([zlib is missing; on Debian, install zlib1g-dev])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
  [AC_MSG_ERROR([jansson is missing; on Debian, install libjansson-dev])])

dnl Each distribution has its own name for Lua.
for lua_module in lua5.4 lua-5.4 lua54 lua; do
  PKG_CHECK_EXISTS([$lua_module >= 5.4 $lua_module < 5.5], [break])
done
PKG_CHECK_MODULES([LUA], [$lua_module >= 5.4 $lua_module < 5.5], [],
  [AC_MSG_ERROR([Lua 5.4 is missing; on Debian, install liblua5.4-dev])])

PKG_CHECK_MODULES([LIBDW], [libdw], [AC_DEFINE([HAVE_LIBDW], [1])],
  [AC_MSG_WARN([libdw is missing, so recorded locks are named by module and offset only; on Debian, install libdw-dev])])
AC_SEARCH_LIBS([dlsym], [dl])
AC_CHECK_MEMBER([ZydisDecodedInstruction.operand_count_visible],
  [AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [AC_DEFINE([HAVE_ZYDIS], [1]) ZYDIS_LIBS=-lZydis])],
  [], [#include <Zydis/Zydis.h>])
AS_IF([test -z "$ZYDIS_LIBS"],
  [AC_MSG_WARN([Zydis 4 is missing, so every recording will have low confidence; on Debian, install libzydis-dev])])
AC_SUBST([ZYDIS_LIBS])
dnl A watched program may have a loader of its own, which looks in other folders.
zydis_file=`$CC $LDFLAGS -print-file-name=libZydis.so`
AS_CASE([$zydis_file], [/*], [ZYDIS_RUN_PATH="-Wl,-rpath,$(dirname "$(realpath "$zydis_file")")"])
AC_SUBST([ZYDIS_RUN_PATH])
AC_CHECK_HEADER([libiberty/demangle.h],
  [AC_CHECK_LIB([iberty], [rust_demangle], [AC_DEFINE([HAVE_LIBIBERTY], [1]) IBERTY_LIBS=-liberty])])
AC_SUBST([IBERTY_LIBS])
AS_IF([test "$ac_cv_lib_iberty_rust_demangle" != yes],
  [AC_MSG_WARN([libiberty is missing, so Rust's names stay mangled; on Debian, install libiberty-dev])])

dnl The tracer knows the registers and system calls of x86-64 alone.
PKG_CHECK_MODULES([VALGRIND], [valgrind >= 3.18], [], [:])
PKG_CHECK_VAR([VALGRIND_PLATFORM], [valgrind], [platform])
PKG_CHECK_VAR([VALGRIND_LOAD_ADDRESS], [valgrind], [valt_load_address])
PKG_CHECK_VAR([VALGRIND_LIBDIR], [valgrind], [libdir])
AS_IF([test -f "$VALGRIND_LIBDIR/valgrind/libgcc-sup-amd64-linux.a"],
  [VALGRIND_LIBS="$VALGRIND_LIBS -lgcc-sup-amd64-linux"])

dnl Some distributions ship valgrind's pkg-config file without what a tool is built from.
tracer_lacks=
AC_CHECK_DECL([__x86_64__], [], [VALGRIND_PLATFORM=other])
AS_IF([test -z "$VALGRIND_LIBS" || test "$VALGRIND_PLATFORM" != amd64-linux],
  [tracer_lacks="valgrind for x86-64 is"],
  [saved_cppflags=$CPPFLAGS saved_libs=$LIBS
   CPPFLAGS="$CPPFLAGS $VALGRIND_CFLAGS -w -DVGA_amd64 -DVGO_linux -DVGP_amd64_linux"
   AC_CHECK_HEADER([pub_tool_tooliface.h], [], [tracer_lacks="valgrind's tool headers are"],
     [#include <pub_tool_basics.h>])
   CPPFLAGS=$saved_cppflags LIBS="$VALGRIND_LIBS $LIBS"
   AC_MSG_CHECKING([for valgrind's tool libraries])
   AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])],
     [AC_MSG_RESULT([no])
      tracer_lacks="valgrind's tool libraries are"])
   LIBS=$saved_libs])
AS_IF([test -n "$tracer_lacks"],
  [AC_MSG_WARN([$tracer_lacks missing, so --deep and --instructions are left out; install valgrind on Debian, or valgrind-tools-devel on Fedora])])
AM_CONDITIONAL([HAVE_TRACER], [test -z "$tracer_lacks"])

dnl The guest's first process is a static program for x86-64.
PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.0], [], [:])
AC_MSG_CHECKING([whether --kernel can be built])
saved_ldflags=$LDFLAGS
LDFLAGS="$LDFLAGS -static -fno-sanitize=all"
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[__builtin_ia32_pause(); return (long)1 << 40 == 0;]])],
  [have_kernel_tracer=${LIBBPF_LIBS:+yes}])
LDFLAGS=$saved_ldflags
AC_MSG_RESULT([${have_kernel_tracer:=no}])
AS_IF([test "$have_kernel_tracer" = yes], [AC_DEFINE([HAVE_LIBBPF], [1])],
  [AC_MSG_WARN([libbpf or a static C library for x86-64 is missing, so --kernel is left out; on Debian, install libbpf-dev])])
AM_CONDITIONAL([HAVE_KERNEL_TRACER], [test "$have_kernel_tracer" = yes])

PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no
  AC_MSG_WARN([libcheck is missing, so "make check" is left out; on Debian, install check])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
