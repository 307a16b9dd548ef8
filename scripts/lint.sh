#!/usr/bin/env bash
# Runs the linters and type checkers on the given Go modules and on all Python.
set -euo pipefail
cd "$(dirname "$0")/.."

golangci=$(scripts/conda-program.sh golangci-lint 2.12.2)/golangci-lint
export GOGC=400 # both spend much of their time collecting
for module in "$@"; do
	echo "lint $module"
	tags=()
	[[ $module != integration ]] || tags=(--build-tags engines)
	(cd "$module" && go vet ./... && "$golangci" run --allow-serial-runners "${tags[@]}" ./...)
done
python=$(scripts/python-env.sh lint)
"$python" -m ruff check .
"$python" -m ruff format --check .
"$python" -m mypy
