#!/usr/bin/env bash
# Gives bin/tsctl input past its limits, with 20 seconds and 1 GiB for each case.
# A case passes if it is refused with the limit's name and changes no file.
# Needs Linux, GNU time and zstd.
set -eu
tsctl=$(cd "$(dirname "$0")/.." && pwd)/bin/tsctl
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
export TSCTL_WAREHOUSE=$work/warehouse
MiB=$((1 << 20)) failed=0

repeat() { yes -- "$1" | head -n "$2" | tr -d '\n'; }
letters() { head -c "$1" /dev/zero | tr '\0' x; }
stored() { find warehouse -type f -printf '%p %s\n' | sort; }

# refused CASE MESSAGE ARGUMENTS...
refused() {
	local before status=0 verdict=ok
	before=$(stored)
	command time -q -o cost -f '%e s, %U+%S s of CPU, %M KiB' prlimit --data=$((1024 * MiB)) timeout 20 "$tsctl" "${@:3}" >/dev/null 2>message || status=$?
	if ((status != 1 && status != 2)) || ! grep -qF -- "$2" message || [[ $(stored) != "$before" ]]; then
		verdict="FAILED with status $status: $(head -c 400 message)" failed=1
	fi
	printf '%-28s %-42s %s\n' "$1" "$(<cost)" "$verdict"
}

"$tsctl" create t --schema 'k STRING, v STRING' --primary-key k
"$tsctl" create parts --schema 'p STRING, id INT' --primary-key p,id --partition-by p

{ printf 'k,v\na,b\nc,'; letters $((65 * MiB)); } >row.csv
{ printf '{"k":"a"}\n{"k":"c","v":"'; letters $((65 * MiB)); echo '"}'; } >row.jsonl
refused 'row, CSV' '64 MiB' write t row.csv
refused 'row, JSON' '64 MiB' write t row.jsonl
refused 'row, inferred' '64 MiB' write new row.jsonl --primary-key k
refused 'row, endless' '64 MiB' write t - --format csv < <(printf 'k,v\na,"'; yes)
{ printf 'k,v\na,b\n'; letters 65537; echo ,b; } >key.csv
refused key '64 KiB' write t key.csv
refused 'key, inferred' '64 KiB' write new key.csv --primary-key k

seq -s, -f 'c%.0f' 1000000 >wide.csv
seq -s, 1000000 >>wide.csv
echo "{$(seq -s, -f '"c%.0f":1' 1000000)}" >wide.jsonl
refused 'columns, declared' 4096 create new --schema "$(seq -s, -f 'c%.0f INT' 4097)" --primary-key c1
refused 'columns, CSV' 4096 write new wide.csv --primary-key c1
refused 'columns, JSON' 4096 write new wide.jsonl --primary-key c1

{ printf '{"k":"a","v":'; repeat '[' 1000000; repeat ']' 1000000; echo '}'; } >deep.jsonl
repeat 'message A {' 100000 >deep.proto
{ printf 'typedef '; repeat 'list<' 100000; } >deep.thrift
refused 'nesting, declared' '32 deep' create new --schema "k INT, a $(repeat 'ARRAY<' 10000)INT" --primary-key k
refused 'nesting, JSON' '100 deep' write new deep.jsonl --primary-key k
refused 'nesting, Protobuf' '64 deep' write t key.csv --format protobuf --idl deep.proto --message A
refused 'nesting, Thrift' '64 deep' write t key.csv --format thrift --idl deep.thrift --message A
refused 'filter, parentheses' '128 deep' scan t --where "$(repeat '(' 100000)"
refused 'filter, NOT' '128 deep' delete t --where "$(repeat 'NOT ' 30000) k = 'a'"
{ printf 'SELECT '; repeat '(' 1000000; } >deep.sql
refused 'nesting, SQL' '1000 deep' sql -f deep.sql
refused statement 16777216 sql -f row.csv

{ echo p,id; seq -f '%.0f,1' 1000000; } >parts.csv
refused partitions '100000 partitions' write parts parts.csv
refused 'partitions, overwrite' '100000 partitions' overwrite parts parts.csv
refused 'partitions, inferred' '100000 partitions' write new parts.csv --primary-key p,id --partition-by p
refused 'partition name' 'limit of 255' write parts - <<<"{\"p\":\"$(letters 300)\",\"id\":1}"

# Streams may be joined, so 64 small ones unpack to one line of 4 GiB.
letters $((64 * MiB)) | gzip >piece.gz
letters $((64 * MiB)) | zstd -q >piece.zst
for _ in {1..64}; do
	cat piece.gz >>bomb.csv.gz
	cat piece.zst >>bomb.jsonl.zst
done
echo '{"k":"a"}' | zstd -q --long=31 >window.jsonl.zst
refused 'unpacked, gzip' '64 MiB' write t bomb.csv.gz
refused 'unpacked, zstd' '64 MiB' write new bomb.jsonl.zst --primary-key k
refused 'zstd window' '128 MiB' write t window.jsonl.zst

# avro_long N prints a length as Avro does.
avro_long() {
	local n
	for ((n = 2 * $1; n > 127; n >>= 7)); do printf %b "\\x$(printf %x $((n & 127 | 128)))"; done
	printf %b "\\x$(printf %x $n)"
}
avro_text() { avro_long ${#1} && printf %s "$1"; }
{
	printf 'Obj\1\4'
	for text in avro.codec zstandard avro.schema '{"type":"record","name":"r","fields":[{"name":"k","type":"string"}]}'; do avro_text "$text"; done
	printf '\0%16s\2' sync
	avro_long "$(stat -c %s bomb.jsonl.zst)"
	cat bomb.jsonl.zst
	printf %16s sync
} >bomb.avro
refused 'unpacked, Avro' '128 MiB' write t bomb.avro
exit $failed
