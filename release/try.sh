#!/usr/bin/env bash
# Takes the last commit each way that a user would: by a clone, as an archive, as a cgo-free binary and as a library.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect() { grep -E "$1" > /dev/null || { echo "the output lacks $1" >&2; exit 1; }; }
# The demo's last step prints the first day of its pipeline's gold table.
gold='^2024-07-01 +2 +162\.00$'

git clone --quiet "file://$source" tarn
(cd tarn && go run ./cmd/tarn demo "$work/from-clone") | expect "$gold"

make --silent -C tarn dist PLATFORMS="$(go env GOOS)/$(go env GOARCH)"
(cd tarn/dist && sha256sum --check --quiet SHA256SUMS)
tar -xzf tarn/dist/*.tar.gz
(cd tarn_* && sha256sum --check --quiet SHA256SUMS && bash -n completions/tarn.bash)
expect '^==== go.duckdb.org/libduckdb/.*/LICENSE$' < tarn_*/THIRD_PARTY_NOTICES
tarn_*/tarn --version | expect "with queries, commit $(git -C tarn rev-parse HEAD)"
tarn_*/tarn demo from-archive | expect "$gold"

tarn/dist/*_nocgo --version | expect 'without cgo'
tarn/dist/*_nocgo read from-archive/shop/lake/daily_revenue --format table | expect "$gold"

cp -R tarn/release/testdata/program program
cd program
go mod init example.com/program 2> /dev/null
go mod edit -require github.com/tarn/tarn@v0.0.0 -replace github.com/tarn/tarn=../tarn
go mod tidy 2> "$work/tidy.log" || { cat "$work/tidy.log"; exit 1; }
CGO_ENABLED=0 go run . | expect '^version 1: \[\{1 north\} \{2 west\} \{3 east\}\]$'
echo "The clone, the archive, the cgo-free binary and the library all work."
