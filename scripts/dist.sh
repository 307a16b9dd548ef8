#!/usr/bin/env bash
# Packs tsctl into dist/: one archive for each OS/ARCH in TARGETS, and SHA256SUMS.
# VERSION replaces the tag or commit that git reports.
set -euo pipefail
cd "$(dirname "$0")/.."

go=${GO:-go}
host=$("$go" env GOHOSTOS)/$("$go" env GOHOSTARCH)
host_cgo=$(GOOS='' GOARCH='' "$go" env CGO_ENABLED)
read -ra targets <<<"${TARGETS:-$host darwin/arm64 windows/amd64}"

fail() {
	echo "dist: $1" >&2
	exit 1
}

# The version goes in through the linker, since -buildvcs=false may turn Go's own off.
version=${VERSION:-}
if [[ -z $version ]]; then
	[[ -e .git ]] || fail "this is not a git clone, so set VERSION"
	version=$(git describe --tags --match 'v[0-9]*' --always --abbrev=12)
	[[ -z $(git status --porcelain) ]] || version+=+dirty
fi
[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || fail "the version \"$version\" may hold only letters, digits and ._+-"

platforms=$("$go" tool dist list)
for target in "${targets[@]}"; do
	grep -qxF -e "$target" <<<"$platforms" || fail "\"$target\" in TARGETS is not an OS/ARCH of \"go tool dist list\""
	[[ $target != windows/* ]] || command -v zip >/dev/null || fail "$target needs the program zip"
done

# notices prints the licences of Go and of all that tsctl links. A package may
# have one of its own, in any directory up to its module's.
notices() {
	echo "tsctl contains the following software."
	printf '\n======== Go\n\n'
	cat "$("$go" env GOROOT)/LICENSE"
	"$go" list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}{{end}}' ./cmd/tsctl |
		while IFS='|' read -r module root dir; do
			while [[ $dir == "$root"* ]]; do
				echo "$module${dir#"$root"}|$dir"
				dir=${dir%/*}
			done
		done | LC_ALL=C sort -u |
		while IFS='|' read -r package dir; do
			for file in "$dir"/{LICEN[CS]E,COPYING,NOTICE,PATENTS}*; do
				[[ -f $file ]] || continue
				printf '\n======== %s/%s\n\n' "$package" "${file##*/}"
				cat "$file"
			done
		done
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

for target in "${targets[@]}"; do
	# DuckDB needs a C++ compiler for the target, which only the host has.
	export GOOS=${target%/*} GOARCH=${target#*/} CGO_ENABLED=0
	[[ $target != "$host" ]] || CGO_ENABLED=$host_cgo
	name=tsctl-$version-$GOOS-$GOARCH
	[[ $CGO_ENABLED == 1 ]] || name+=-nocgo
	[[ $target == linux/amd64 ]] || name+=-untested
	[[ ! -d $work/$name ]] || continue # named twice

	echo "building $name"
	mkdir "$work/$name"
	"$go" build -trimpath -ldflags "-s -w -X main.stamp=$version" -o "$work/$name/" ./cmd/tsctl
	cp -R LICENSE README.md docs "$work/$name"
	notices >"$work/$name/THIRD-PARTY-NOTICES.txt"
	if [[ $GOOS == windows ]]; then
		(cd "$work" && zip -qr "dist/$name.zip" "$name")
	else
		tar -C "$work" --owner=0 --group=0 --numeric-owner -czf "$work/dist/$name.tar.gz" "$name"
	fi
done

(cd "$work/dist" && sha256sum tsctl-* >SHA256SUMS)
rm -rf dist
mv "$work/dist" dist
ls dist
