#!/bin/sh
# The programs that flowcall needs from the system.
#   tools.sh install   installs those that are missing, with apt-get, brew or micromamba
#   tools.sh llama     installs llama.cpp, which only `make test-model` needs
#   tools.sh chromium  installs Chromium, which only the console's tests need
#   tools.sh firefox   installs Firefox and geckodriver, which only `make test-firefox` needs
#   tools.sh nginx     installs nginx, which only `make test-nginx` needs
#   tools.sh promtool  installs Prometheus's promtool, which only `make test-alerts` needs
#   tools.sh python    prints the path of a Python that will do
set -eu

prefix="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="$prefix/bin:$PATH"
oldest_node=20

has() { command -v "$1" >/dev/null 2>&1; }

find_python() {
  for name in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11; do
    # Debian ships ensurepip, which venv needs, in a package of its own.
    if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      command -v "$name"
      return
    fi
  done
  return 1
}

present() {
  case $1 in
    python) find_python >/dev/null ;;
    llama) has llama-server ;;
    promtool | geckodriver) has "$1" ;;
    chromium)
      has "${CHROMIUM:-chromium}" || has chromium-headless-shell || has google-chrome ||
        has "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
      ;;
    firefox)
      has "${FIREFOX:-firefox}" || has firefox-esr ||
        has /Applications/Firefox.app/Contents/MacOS/firefox
      ;;
    # An unpacked one may lack a library.
    nginx) nginx -v 2>/dev/null ;;
    redis) has redis-server ;;
    node) has node && has npm && [ "$(node -p 'parseInt(process.versions.node)')" -ge $oldest_node ] ;;
    seccomp) "$(find_python)" -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null ;;
  esac
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else has sudo && sudo "$@"; fi
}

with_apt_get() {
  as_root apt-get update -qq || return
  if [ "$1" = nodejs ]; then
    offered=$(apt-cache policy nodejs | awk '/Candidate:/ { print $2 }')
    dpkg --compare-versions "$offered" ge $oldest_node 2>/dev/null || {
      echo "apt-get offers only Node $offered."
      return 1
    }
  fi
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

with_brew() { brew install "$@"; }

with_micromamba() {
  # `create` would refuse a folder that holds an unpacked program.
  mkdir -p "$prefix/conda-meta" && touch "$prefix/conda-meta/history"
  micromamba install --yes --quiet --prefix "$prefix" --channel conda-forge "$@" &&
    echo "Installed in $prefix/bin. make finds it there; add that folder to PATH for other use."
}

# unpack PACKAGE PROGRAM
# Takes one program from a Debian package, since installing it would also start a server.
unpack() (
  has apt-get && mkdir -p "$prefix/bin" && cd "$prefix/bin" && as_root apt-get update -qq &&
    apt-get download -qq "$1" || exit
  trap 'rm "$1"_*.deb' EXIT
  dpkg --fsys-tarfile "$1"_*.deb | tar -x --strip-components 3 ".$2"
)

# provide TOOL TITLE APT_PACKAGES BREW_PACKAGES CONDA_PACKAGES
provide() {
  tool=$1 title=$2
  shift 2
  present "$tool" && return
  echo "$title is missing."
  for manager in apt-get brew micromamba; do
    packages=$1
    shift
    if [ -n "$packages" ] && has $manager; then
      echo "Installing $packages with $manager."
      # shellcheck disable=SC2086 # one word per package
      "with_$(echo $manager | tr - _)" $packages && hash -r && present "$tool" && return
    fi
  done
  echo "Could not install $title. Install it yourself and run make again." >&2
  return 1
}

case ${1:-} in
  python) find_python ;;
  llama) provide llama llama.cpp "" llama.cpp "llama.cpp=*=cpu*" ;;
  chromium)
    provide chromium Chromium "chromium-headless-shell fonts-dejavu-core" "" "" 2>/dev/null ||
      provide chromium Chromium chromium "--cask google-chrome" ""
    ;;
  firefox)
    provide firefox Firefox firefox-esr "--cask firefox" firefox
    provide geckodriver geckodriver "" geckodriver geckodriver
    ;;
  nginx)
    present nginx || unpack nginx /usr/sbin/nginx || true
    provide nginx nginx "" nginx nginx
    ;;
  promtool)
    present promtool || unpack prometheus /usr/bin/promtool || true
    provide promtool promtool "" prometheus ""
    ;;
  install)
    provide python "Python 3.11 or later with venv" "python3 python3-venv" python "python=3.13"
    provide redis Redis redis-server redis redis-server
    provide node "Node $oldest_node or later" "nodejs npm" node "nodejs>=$oldest_node"
    if [ "$(uname)" = Linux ]; then
      # A sandbox has no environment to find a library by, so only the system's own will do.
      provide seccomp libseccomp libseccomp2 "" "" ||
        echo "Without it the sandbox is not confined, and the tests of that fail." >&2
    fi
    ;;
  *)
    echo "usage: $0 install | chromium | firefox | llama | nginx | promtool | python" >&2
    exit 2
    ;;
esac
