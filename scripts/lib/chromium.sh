# shellcheck shell=bash
# The browser that Playwright drives, exported as CHROMIUM.

need_chromium() {
  if [[ ${CHROMIUM:-} ]]; then
    have "$CHROMIUM" || die "CHROMIUM is set to $CHROMIUM, which is not a program." "Correct it or unset it."
  fi
  need chromium find_chromium apt="chromium fonts-liberation" brew="--cask google-chrome"
}

find_chromium() {
  local program
  for program in ${CHROMIUM:+"$CHROMIUM"} chromium chromium-browser google-chrome \
    {,"$HOME"}/Applications/{"Chromium.app/Contents/MacOS/Chromium","Google Chrome.app/Contents/MacOS/Google Chrome"}; do
    CHROMIUM=$(command -v "$program") && export CHROMIUM && return
  done
  return 1
}
