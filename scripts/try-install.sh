#!/usr/bin/env bash
# Installs the last commit in each way that docs/install.md describes, outside
# the checkout, and runs the main job with the result. It compiles for long.
#
#   scripts/try-install.sh [clone] [url] [archive] [nocgo] [library]
#
# TARGETS is passed on to "make dist", and must include the host. The trial
# "url" leaves a copy of the commit in Go's module cache.
set -euo pipefail

module=github.com/tablestore/tablestore
host=$(go env GOHOSTOS)-$(go env GOHOSTARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
clone=$work/tablestore
git clone -q "$(dirname "$0")/.." "$clone"
commit=$(git -C "$clone" rev-parse HEAD)
release=$(git -C "$clone" tag --points-at HEAD --list 'v[0-9]*' --sort=-v:refname | sed -n 1p)
revision=${release:-${commit:0:12}}
go -C "$clone" run ./examples/changelog >"$work/orders.json"

fail() {
	echo "FAILED: $1" >&2
	exit 1
}

# expect PATTERN COMMAND... requires that the command succeeds and prints a match.
expect() {
	local output
	output=$("${@:2}") || fail "${*:2}"
	[[ $output =~ $1 ]] || fail "${*:2} printed \"$output\", which does not match \"$1\""
}

# main_job TSCTL is examples/demo.sh in short, with its answers checked.
main_job() {
	"$1" version
	expect "^tsctl version [^ ]*$revision go1.* ${host/-//}.*stored format: [0-9]" "$1" version
	export TSCTL_WAREHOUSE=$PWD/warehouse
	"$1" create orders --primary-key dt,id --partition-by dt \
		--schema 'id BIGINT, dt DATE, customer STRING, status STRING, total DECIMAL(10,2)'
	"$1" write orders "$work/orders.json" --format debezium-json
	expect '^3467$' "$1" scan orders --count
	expect 'c-017,shipped,184.47$' "$1" get orders dt=2024-03-01 id=1 -o csv
	"$1" follow orders --consumer audit --from latest --once
	"$1" scan orders --where "dt = '2024-03-01' AND total >= 6" -o csv >fixed.csv
	"$1" overwrite orders fixed.csv
	echo '{"dt":"2024-03-01","id":1,"customer":"c-001","status":"refunded","total":0}' | "$1" write orders - --stream
	expect '(,-D.*){3}shipped,184.47,-U.*refunded,0.00,\+U$' "$1" follow orders --consumer audit --changelog all --once -o csv
	expect '^3464$' "$1" scan orders --count
}

with_queries() {
	main_job "$1"
	expect 'SQL queries: built in' "$1" version
	expect '^n.3464$' "$1" sql 'SELECT count(*) AS n FROM orders' -o csv
}

# -buildvcs=auto is Go's default, which GOFLAGS may have changed.
try_clone() {
	GOBIN=$PWD go -C "$clone" install -buildvcs=auto ./cmd/tsctl
	with_queries ./tsctl
}

# Git reads the module from the clone, and may use no other protocol than
# file://. Without "direct", every other module can come only from the proxy.
try_url() {
	cat >gitconfig <<-END
		[url "file://$clone"]
		insteadOf = https://$module
	END
	GIT_CONFIG_GLOBAL=$PWD/gitconfig GIT_CONFIG_NOSYSTEM=1 GIT_ALLOW_PROTOCOL=file \
		GOPRIVATE=$module GONOPROXY=$module GOPROXY=$(go env GOPROXY | sed 's/[,|]direct$//') \
		GOBIN=$PWD go install "$module/cmd/tsctl@$commit"
	with_queries ./tsctl
}

# unpack runs "make dist" and unpacks the host's archive here.
unpack() {
	GOFLAGS="$(go env GOFLAGS) -buildvcs=false" make -C "$clone" dist
	(cd "$clone/dist" && sha256sum -c SHA256SUMS)
	tar -xzf "$clone"/dist/tsctl-*-"$host"*.tar.gz --strip-components 1
	[[ -s LICENSE && -s README.md ]] || fail "the archive lacks LICENSE or README.md"
	expect NOTICE grep '^======== github.com/apache/arrow-go' THIRD-PARTY-NOTICES.txt
}

try_archive() {
	unpack
	with_queries ./tsctl
}

try_nocgo() {
	CGO_ENABLED=0 TARGETS=${host/-//} unpack
	main_job ./tsctl
	expect 'SQL queries: not built in' ./tsctl version
	if ./tsctl sql 'SELECT count(*) FROM orders' 2>refusal; then fail "a query ran without cgo"; fi
	grep CGO_ENABLED=1 refusal || fail "the refusal does not say what is missing: $(cat refusal)"
}

try_library() {
	go mod init example.com/shop
	go mod edit -replace "$module=$clone"
	cp "$clone/scripts/testdata/shop.go" .
	go mod tidy
	CGO_ENABLED=0 go build
	expect '^scan \{1 paid\}.scan \{3 new\}.get \{1 paid\}.follow \{3 new\} -D.follow \{4 new\} \+I$' ./shop
	go version -m shop >linked
	if grep -E 'github.com/(aws|Azure)/|cloud.google.com|franz-go|duckdb' linked; then fail "the root package links these"; fi
}

(($#)) || set -- clone url archive nocgo library
for trial; do
	declare -F "try_$trial" >/dev/null || fail "there is no trial \"$trial\""
	echo "== $trial (at ${SECONDS}s)"
	(
		cd "$(mktemp -d "$work/$trial.XXXXXX")"
		"try_$trial"
	)
done
echo "== passed at ${commit:0:12}: $*"
