#!/usr/bin/env bash
# Runs each fuzz target for FUZZTIME, or those whose "./package FuzzName" matches the argument.
#
# go test -fuzz would rebuild every dependency with instrumentation. A test
# binary that is built by hand has it in this module's packages alone.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/.cache/fuzz
mkdir -p "$work"
built=
failed=()
while read -r package target; do
	if [[ $package != "$built" ]]; then
		"${GO:-go}" test -c -vet=off -gcflags=./...=-d=libfuzzer -o "$work/test" "$package"
		built=$package
	fi
	echo "fuzz $package $target"
	(cd "$package" && "$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${FUZZTIME:-30s}" \
		-test.fuzzminimizetime 200x -test.fuzzcachedir "$work/corpus/$package" ${FUZZPARALLEL:+-test.parallel "$FUZZPARALLEL"} </dev/null) ||
		failed+=("$package $target")
done < <(git grep --untracked -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' ':!bench' ':!integration' |
	sed -E 's|^|./|; s|/[^/]*:func | |' | sort | grep -E "${1:-.}")
if ((${#failed[@]})); then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
