#!/usr/bin/env bash
# build.sh OUT [OS/ARCH]... fills the folder OUT with this machine's archive, a cgo-free binary for each platform, and checksums.
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

build() { go build -buildvcs=auto -trimpath -ldflags '-s -w' -o "$1" ./cmd/tarn; }
checksums() { if command -v sha256sum > /dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

CGO_ENABLED=1 build "$stage/tarn"
version=$("$stage/tarn" --version | cut -d ' ' -f 2 | tr -d '()')
name=tarn_${version}_$(go env GOOS)_$(go env GOARCH)
mkdir -p "$stage/$name/completions"
mv "$stage/tarn" "$stage/$name"
mkdir "$stage/$name/release"
cp -R README.md docs example_test.go "$stage/$name"
release/notices.sh "$@" | tee "$out/THIRD_PARTY_NOTICES" > "$stage/$name/THIRD_PARTY_NOTICES"
cp release/*.txt "$stage/$name/release"
(
  cd "$stage/$name"
  for pair in bash:tarn.bash zsh:_tarn fish:tarn.fish powershell:tarn.ps1; do
    ./tarn completion "${pair%:*}" > "completions/${pair#*:}"
  done
  checksums tarn completions/* THIRD_PARTY_NOTICES > SHA256SUMS
)

rm -f "$out"/tarn_* "$out/SHA256SUMS"
tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
for platform; do
  os=${platform%/*} arch=${platform#*/}
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch build "$out/tarn_${version}_${os}_${arch}_nocgo$(GOOS=$os go env GOEXE)"
done
cd "$out"
checksums tarn_* THIRD_PARTY_NOTICES | tee SHA256SUMS
