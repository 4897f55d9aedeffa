# shellcheck shell=bash
# Format checks, linters and type checks, one function for each language.

lint_shell() {
  need shellcheck have_shellcheck apt=shellcheck brew=shellcheck conda=shellcheck
  say "Linting the shell scripts"
  # scripts/lib is checked through the scripts that source it, where its variables are defined.
  in_root shellcheck --external-sources --check-sourced --source-path=scripts/lib \
    scripts/start scripts/test scripts/faults .ci/run bench/run bench/compare bench/interfaces bench/{console,listeners,cases,kyc}
}

have_shellcheck() { have shellcheck; }

lint_python() {
  local venv=$cache/python-linters folders=(bench examples/python crates/engine/tests/smtp)
  when_changed "$venv/.sum" "$(fingerprint "$root" bench/requirements-lint.txt \
    {bench/python,examples/python,crates/engine/tests/smtp}/requirements.txt)" \
    make_venv "$venv" "$root/bench/requirements-lint.txt"
  say "Linting the Python"
  in_root "$venv/bin/ruff" format --no-cache --config bench/pyproject.toml --check "${folders[@]}"
  in_root "$venv/bin/ruff" check --no-cache --config bench/pyproject.toml "${folders[@]}"
  in_root "$venv/bin/mypy" --config-file bench/pyproject.toml --cache-dir "$venv/mypy-cache" "${folders[@]}"
}

lint_typescript() {
  need_end2end_packages
  say "Linting the TypeScript and JavaScript"
  in_end2end npm run --silent lint
}

lint_rust() {
  need_rust
  { in_root cargo fmt --version && in_root cargo clippy --version; } >/dev/null 2>&1 ||
    die "Your Rust lacks rustfmt or clippy." "Type this, then run this command again:" \
      "  rustup component add rustfmt clippy"
  say "Linting the Rust"
  in_root cargo fmt --all --check
  # The peers' adapter is a workspace of its own, and too slow to compile here.
  in_root rustfmt --check --edition 2024 bench/rust/src/main.rs
  in_root cargo clippy --locked --workspace --all-targets -- -D warnings
  in_root cargo clippy --locked -p backroom-app --features hydrate --target "$wasm_target" -- -D warnings
}
