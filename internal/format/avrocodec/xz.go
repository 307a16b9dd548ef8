package avrocodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/tablestore/tablestore/internal/limits"
)

var errXZ = errors.New("it is not a whole xz stream")

// openXZ looks at the dictionary size of every xz block first, since the
// library allocates whatever one asks for, up to 4 GiB.
func openXZ(data []byte) (io.Reader, error) {
	const streamHeaderBytes, indexMark = 12, 0
	if len(data) < streamHeaderBytes {
		return nil, errXZ
	}
	checksumBytes := 0
	if kind := int(data[7] & 0x0f); kind > 0 {
		checksumBytes = 4 << ((kind - 1) / 3)
	}
	for at := streamHeaderBytes; at >= len(data) || data[at] != indexMark; {
		if at >= len(data) || at+4*int(data[at])+4 > len(data) {
			return nil, errXZ
		}
		header := data[at : at+4*int(data[at])+4]
		if err := checkDictionary(header); err != nil {
			return nil, err
		}
		at = (chunksEnd(data, at+len(header))+3)&^3 + checksumBytes
	}
	return xz.ReaderConfig{SingleStream: true, DictCap: lzma.MinDictCap}.NewReader(bytes.NewReader(data))
}

func checkDictionary(header []byte) error {
	const lzma2 = 0x21
	flags, rest := header[1], header[2:]
	for _, sizeGiven := range []byte{0x40, 0x80} {
		if _, n := binary.Uvarint(rest); flags&sizeGiven != 0 {
			rest = rest[max(n, 0):]
		}
	}
	if len(rest) < 3 || rest[0] != lzma2 || rest[1] != 1 {
		return errors.New("only xz's LZMA2 filter is supported")
	}
	size, err := lzma.DecodeDictCap(rest[2])
	if err == nil && size > limits.WindowBytes {
		err = fmt.Errorf("its xz dictionary is past the limit of %d MiB", limits.WindowBytes>>20)
	}
	return err
}

// chunksEnd steps over the LZMA2 chunks of one block.
func chunksEnd(data []byte, at int) int {
	for at+5 <= len(data) && data[at] != 0 {
		switch control := data[at]; {
		case control < 0x80: // stored
			at += 3 + int(binary.BigEndian.Uint16(data[at+1:])) + 1
		case control < 0xc0:
			at += 5 + int(binary.BigEndian.Uint16(data[at+3:])) + 1
		default: // with a byte of properties
			at += 6 + int(binary.BigEndian.Uint16(data[at+3:])) + 1
		}
	}
	return at + 1
}
