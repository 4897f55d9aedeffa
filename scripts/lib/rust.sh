# shellcheck shell=bash
# A Rust that can build the workspace, and where cargo puts the result. The user's own is never changed.

rust_minimum=1.95
# conda-forge has no WebAssembly library for 1.95.
rust_release=1.96.0
wasm_target=wasm32-unknown-unknown

# cargo runs in the root, where a relative folder would mean another place.
[[ ${CARGO_TARGET_DIR:-/} == /* ]] || CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR
# shellcheck disable=SC2034 # Read by the files that source this one.
target_dir=${CARGO_TARGET_DIR:-$root/target}

need_rust() {
  need_cc
  find_tool rust rust_builds_wasm || find_private_rustup && return
  say "Backroom needs Rust $rust_minimum or later with $wasm_target. Your own Rust, if any, stays as it is."
  conda_install rust "rust=$rust_release rust-std-$wasm_target=$rust_release" &&
    find_tool rust rust_builds_wasm && return
  install_private_rustup && find_private_rustup && return
  die "Rust could not be installed." \
    "Install rustup (https://rustup.rs), type this, then run this command again:" \
    "  rustup update stable && rustup default stable && rustup target add $wasm_target"
}

rust_is_recent() { have cargo && reports_version "$rust_minimum" in_root rustc --version; }

rust_builds_wasm() {
  # rustc names the folder whether or not the target is installed.
  rust_is_recent && [[ -d $(in_root rustc --print target-libdir --target "$wasm_target") ]]
}

# The toolchain is used without rustup's proxies, so cargo keeps the user's settings and downloads.
find_private_rustup() {
  local folder
  for folder in "$cache/rustup/toolchains/$rust_release"-*/bin; do
    use_folder "$folder" rust_builds_wasm && return
  done
  return 1
}

install_private_rustup() {
  need curl have_curl apt="curl ca-certificates" brew=curl
  say "Installing Rust $rust_release into $cache/rustup, with a private rustup"
  curl --proto '=https' --tlsv1.2 -fsSL https://sh.rustup.rs |
    RUSTUP_HOME=$cache/rustup CARGO_HOME=$cache/rustup/cargo RUSTUP_INIT_SKIP_PATH_CHECK=yes \
      sh -s -- -y --no-modify-path --default-toolchain "$rust_release" --profile minimal \
      --component clippy,rustfmt --target "$wasm_target" >&2
}

have_curl() { have curl; }

need_cc() {
  if [[ $OSTYPE == darwin* ]]; then
    cc_works || die "Apple's command line tools are missing." \
      "Type this, then run this command again:" "  xcode-select --install"
  else
    need c-compiler cc_works apt=build-essential conda=c-compiler
  fi
}

# Debian's gcc can be there without the C library's headers.
cc_works() { cc -E - <<<'#include <stdio.h>' >/dev/null 2>&1; }
