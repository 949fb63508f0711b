# shellcheck shell=bash
# What ./dev needs, and how it gets that. This file is sourced.

# Each line has a Debian package, and then a program or a header that shows it on any other system.
build_needs='
g++ c++
gfortran gfortran
cmake cmake
ninja-build ninja
pkg-config pkg-config
git git
libcaf-dev caf/actor_system.hpp
libhwloc-dev hwloc.h
boost boost/unordered/unordered_flat_map.hpp
libfmt-dev fmt/core.h
libcli11-dev CLI/CLI.hpp
nlohmann-json3-dev nlohmann/json.hpp
catch catch2/catch.hpp catch2/catch_all.hpp
libuv1-dev uv.h
libpmix-dev pmix.h
libsodium-dev sodium.h
libncurses-dev curses.h
libibverbs-dev infiniband/verbs.h
libfabric-dev rdma/fabric.h
libelf-dev gelf.h
libdw-dev elfutils/libdwfl.h
libssl-dev openssl/ssl.h
libicu-dev unicode/ucnv.h
relacy-dev
dpkg-dev
file'

# The tests start a Slurm, an sshd and a Prometheus of their own.
daemons=(munge slurmctld slurmd prometheus openssh-server)

as_root=()
((EUID == 0)) || as_root=(sudo)

has_apt() { type apt-get dpkg-query &>/dev/null; }

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# A few packages are named differently from Debian 13 on.
package_for() {
  local is_12=
  if grep -qs '^12\.' /etc/debian_version; then is_12=yes; fi
  case $1,$is_12 in
    boost,yes) echo libboost1.81-dev ;;
    boost,) echo libboost-dev ;;
    catch,yes) echo catch2 ;;
    catch,) echo libcatch2-dev ;;
    libtirpc,yes) echo libtirpc3 ;;
    libtirpc,) echo libtirpc3t64 ;;
    *) echo "$1" ;;
  esac
}

is_present() {
  local sign
  for sign; do
    if [[ $sign != *.h* ]]; then
      command -v "$sign" >/dev/null && return
    else
      # shellcheck disable=SC2046 # The flags are separate words.
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$sign" |
        "${CXX:-c++}" -x c++ -E $(pkg-config --cflags pmix 2>/dev/null) - &>/dev/null && return
    fi
  done
  (($# == 0))
}

# Debian's policy file keeps the daemons from starting now, and disabling their services keeps them
# from starting at the next boot.
install_without_daemons() (
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then # Containers have one already.
    trap '"${as_root[@]}" rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install -m 755 /dev/stdin "$policy"
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  for package; do
    if [[ -d /run/systemd/system && " ${daemons[*]} " == *" $package "* ]]; then
      "${as_root[@]}" systemctl disable "${package/openssh-server/ssh}"
    fi
  done
)

can_install() { has_apt && { ((EUID == 0)) || command -v sudo >/dev/null; }; }

# provide [PACKAGE...]: sees to what a build needs, and to these packages too where it can install
# any. Elsewhere a test that lacks one of them is skipped.
provide() {
  local name signs missing=()
  while read -r name signs; do
    [[ $name ]] || continue
    if can_install; then
      set -- "$@" "$name"
    else
      # shellcheck disable=SC2086 # The signs are separate words.
      is_present $signs || missing+=("${signs%% *} (in Debian: $(package_for "$name"))")
    fi
  done <<<"$build_needs"
  if ! can_install; then
    ((${#missing[@]})) || return 0
    printf '%s\n' "Herald needs these, and ./dev cannot install them here:" "${missing[@]/#/  }" >&2
    exit 1
  fi
  for name; do
    name=$(package_for "$name")
    is_installed "$name" || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  install_without_daemons "${missing[@]}"
}
