# shellcheck shell=bash
# The tests of the Python and Node examples, against the debug binary.

test_examples() {
  local url=${TEST_DATABASE_URL:-} venv=$cache/python-example node=$root/examples/node
  need_venv "$venv" "$root/examples/python/requirements.txt"
  need_node 20.19
  when_changed "$node/node_modules/.sum" "$(fingerprint "$node" package-lock.json)" \
    npm ci --prefix "$node" --ignore-scripts --no-audit --no-fund
  need_rust
  in_root cargo build --locked
  if [[ -z $url ]]; then
    start_postgres fsync=off
    url=$postgres_url
  fi
  say "Running the examples' tests"
  local environment=(env TEST_DATABASE_URL="$url" BACKROOM_BIN="$target_dir/debug/backroom")
  in_root "${environment[@]}" "$venv/bin/python" -m unittest discover examples/python
  "${environment[@]}" npm test --silent --prefix "$node"
  stop_postgres
}
