# shellcheck shell=bash
# Node.js, and the packages of end2end/.

# need_node MAJOR.MINOR
need_node() {
  local node_minimum=$1
  need node find_node apt="nodejs npm" apt_version="$node_minimum" brew=node conda=nodejs=24
}

find_node() { have npm && reports_version "$node_minimum" node --version; }

need_end2end_packages() {
  # ESLint runs on no earlier release of Node 20.
  need_node 20.19
  when_changed "$root/end2end/node_modules/.sum" "$(fingerprint "$root/end2end" package-lock.json)" \
    install_end2end_packages
}

install_end2end_packages() {
  say "Installing Playwright and its linters into end2end/node_modules: npm ci"
  in_end2end npm ci --ignore-scripts --no-audit --no-fund
}

in_end2end() { (cd "$root/end2end" && "$@"); }
