# shellcheck shell=bash
# Running a benchmark of a release build.

# build_for_benchmark [CARGO ARGS]: also starts a throwaway PostgreSQL, unless DATABASE_URL names one.
build_for_benchmark() {
  need_postgres
  need_rust
  in_root cargo build --locked --release "$@" >&2
  if [[ -z ${DATABASE_URL:-} ]]; then
    start_postgres shared_buffers=1GB max_wal_size=8GB fsync=on
    export DATABASE_URL=$postgres_url
  fi
}

# time_release_binary SCRIPT ARGS...: runs bench/SCRIPT on it.
time_release_binary() {
  need_python
  build_for_benchmark --package backroom
  "$python" "$root/bench/$1" "$target_dir/release/backroom" "${@:2}"
}
