#!/usr/bin/env bash
# notices.sh [OS/ARCH]... prints the licences and notices of the modules in this machine's binary and in those platforms' cgo-free ones.
set -euo pipefail
cd "$(dirname "$0")/.."

# A package may have a licence of its own, beside that of its module.
folders() { go list -deps -f '{{with .Module}}{{if not .Main}}{{.Dir}}{{"\n"}}{{$.Dir}}{{end}}{{end}}' ./cmd/tarn; }

cache=$(go env GOMODCACHE)
echo "Tarn's binaries include the software below, under these terms. Go's own runtime and library have those of golang.org/x/sys."
{
  CGO_ENABLED=1 folders
  for platform; do CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} folders; done
} | sort -u | while read -r folder; do
  find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' -o -iname 'patents*' \) ! -name '*.go' | sort
done | while read -r file; do printf '\n==== %s\n\n' "${file#"$cache"/}" && cat "$file"; done
