package avrocodec_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/tablestore/tablestore/internal/format/avrocodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/testutil"
)

// oneBlock returns a container file around a block that is compressed already.
func oneBlock(s *avrocodec.Schema, codec string, records int64, block []byte) []byte {
	const marker = "0123456789abcdef"
	file := binary.AppendVarint([]byte("Obj\x01"), 2)
	for _, text := range []string{"avro.schema", s.String(), "avro.codec", codec} {
		file = append(binary.AppendVarint(file, int64(len(text))), text...)
	}
	file = binary.AppendVarint(binary.AppendVarint(append(file, "\x00"+marker...), records), int64(len(block)))
	return append(append(file, block...), marker...)
}

// packXZ starts a new xz block every 4 KiB.
func packXZ(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w, err := xz.WriterConfig{DictCap: 1 << 16, BlockSize: 4 << 10}.NewWriter(&out)
	ft.Must(t, err)
	_, err = w.Write(data)
	ft.Must(t, err)
	ft.Must(t, w.Close())
	return out.Bytes()
}

func TestEveryXZDictionaryIsBounded(t *testing.T) {
	s, noise := parse(t, `{"name":"b","type":"bytes"}`), make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise[:5000]) // stored chunks, then packed ones
	packed := packXZ(t, append(binary.AppendVarint([]byte{2}, int64(len(noise))), noise...))
	rows, err := read(t, oneBlock(s, "xz", 1, packed), tableOf(t, s), ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, strings.Count(rows, "\n"), 1)

	const first, headerBytes, dictionaryAt, fourGiB = 12, 12, 4, 40
	last := bytes.LastIndex(packed, packed[first:first+headerBytes])
	ft.Equal(t, last > first, true)
	for _, at := range []int{first, last} {
		greedy := bytes.Clone(packed)
		greedy[at+dictionaryAt] = fourGiB
		binary.LittleEndian.PutUint32(greedy[at+headerBytes-4:], crc32.ChecksumIEEE(greedy[at:at+headerBytes-4]))
		testutil.AllocatesAtMost(t, 16<<20, func() { _, err = read(t, oneBlock(s, "xz", 1, greedy), tableOf(t, s), ft.Options(t)) })
		ft.Fails(t, err, "xz dictionary", "limit of 128 MiB")
	}
}

func TestBlocksThatClaimTooMuch(t *testing.T) {
	s := parse(t, `{"name":"b","type":"bytes"}`)
	for codec, block := range map[string][]byte{
		"snappy":    append(binary.AppendUvarint(nil, limits.AvroBlockBytes+1), "\x00xsums"...),
		"zstandard": append(binary.LittleEndian.AppendUint32([]byte("\x28\xb5\x2f\xfd\xa0"), limits.AvroBlockBytes+1), 1, 0, 0),
	} {
		_, err := read(t, oneBlock(s, codec, 1, block), tableOf(t, s), ft.Options(t))
		ft.Fails(t, err, "limit of 128 MiB")
	}
}
