package logstore

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
)

// Segments, objects and frames all open with a 3-byte magic, a version byte and
// the CRC-32C of what follows, in every version to come.
const (
	formatVersion = 1
	preambleBytes = 8
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	padding    [8]byte
)

func checksum(p []byte) uint32 { return crc32.Checksum(p, castagnoli) }

func align(n int) int { return (n + 7) &^ 7 }

func pad(p []byte) []byte { return append(p, padding[:align(len(p))-len(p)]...) }

// seal fills in the preamble of p.
func seal(p []byte, magic string) []byte {
	copy(p, magic)
	p[3] = formatVersion
	le.PutUint32(p[4:], preambleChecksum(p))
	return p
}

// preambleChecksum covers the version too, so damage is not taken for a newer one.
func preambleChecksum(p []byte) uint32 {
	return crc32.Update(checksum(p[:4]), castagnoli, p[preambleBytes:])
}

// unseal checks the preamble of p, and that p has at least minBytes.
func unseal(p []byte, magic string, minBytes int) error {
	switch {
	case len(p) < preambleBytes || string(p[:3]) != magic:
		return fmt.Errorf("%w: it does not start with %q", errs.Corrupt, magic)
	case le.Uint32(p[4:]) != preambleChecksum(p):
		return fmt.Errorf("%w: checksum mismatch", errs.Corrupt)
	case p[3] != formatVersion:
		return errs.Newer("its format version", int(p[3]), formatVersion)
	case len(p) < minBytes:
		return fmt.Errorf("%w: the header is cut short", errs.Corrupt)
	}
	return nil
}

func corrupt(path, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", path, errs.Corrupt, fmt.Sprintf(format, args...))
}

// numbered names a file so that names sort as their numbers do.
func numbered(n int64, suffix string) string { return fmt.Sprintf("%020d%s", n, suffix) }

func numberOf(name, suffix string) (int64, bool) {
	digits, ok := strings.CutSuffix(name, suffix)
	n, err := strconv.ParseUint(digits, 10, 63)
	return int64(n), ok && err == nil && len(digits) == 20
}
