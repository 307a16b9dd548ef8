package manifest

import (
	"math/bits"
	"slices"
)

// A file's record is mostly BinaryRows, which pad every value to 8 bytes, and
// an open table holds one for each file. Packing leaves out the zeros: each 8
// bytes become a byte that marks those that are not zero, and then those.

// pack appends the packed form of data.
func pack(dst, data []byte) []byte {
	at := len(dst)
	dst = slices.Grow(dst, len(data)+len(data)/8+1)
	dst = dst[:cap(dst)]
	for word := range slices.Chunk(data, 8) {
		var marks byte
		next := at + 1
		for i, b := range word {
			// 1 unless b is 0. A branch here would often be mispredicted.
			kept := (int(b) + 255) >> 8
			dst[next], marks, next = b, marks|byte(kept)<<(i&7), next+kept
		}
		dst[at], at = marks, next
	}
	return dst[:at]
}

// unpack appends the size bytes that were packed.
func unpack(dst []byte, packed string, size int) []byte {
	at := len(dst)
	dst = append(dst, make([]byte, size)...)
	for i := 0; i < len(packed); at += 8 {
		marks := packed[i]
		for i++; marks != 0; i, marks = i+1, marks&(marks-1) {
			dst[at+bits.TrailingZeros8(marks)] = packed[i]
		}
	}
	return dst
}
