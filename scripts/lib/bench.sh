# shellcheck shell=bash
# Running a benchmark of the release binary.

# time_release_binary SCRIPT ARGS...: runs bench/SCRIPT on DATABASE_URL, or on a throwaway PostgreSQL.
time_release_binary() {
  need_postgres
  need_python
  need_rust
  in_root cargo build --locked --release >&2
  if [[ -z ${DATABASE_URL:-} ]]; then
    start_postgres shared_buffers=1GB max_wal_size=8GB fsync=on
    export DATABASE_URL=$postgres_url
  fi
  "$python" "$root/bench/$1" "$target_dir/release/backroom" "${@:2}"
}
