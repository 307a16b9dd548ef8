package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// headerCheckKey holds a checksum of what zstd's frame checksums leave out of
// an Avro file: its schema and its number of records.
const headerCheckKey = "tablestore.checksum"

var errHeaderCheck = errors.New("its schema or number of records does not match its checksum")

var zstandard = sync.OnceValue(func() ocf.Codec {
	return ocf.NopCloser(ocf.MustZstdCodec(
		[]zstd.EOption{zstd.WithEncoderCRC(true), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1 << 17)},
		[]zstd.DOption{zstd.WithDecoderConcurrency(0)},
	))
})

func headerCheck(avroSchema []byte, records int) []byte {
	return fmt.Appendf(nil, "%08x,%d", crc32.ChecksumIEEE(avroSchema), records)
}

// encodeContainer returns an Avro file of n records, each appended by record.
func encodeContainer(sch *avro.Schema, n int, record func(dst []byte, i int) ([]byte, error)) ([]byte, error) {
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, sch, ocf.WithCodec(zstandard()),
		ocf.WithMetadata(map[string][]byte{headerCheckKey: headerCheck([]byte(sch.String()), n)}))
	if err != nil {
		return nil, err
	}
	var buf []byte
	for i := range n {
		if buf, err = record(buf[:0], i); err != nil {
			return nil, err
		}
		if _, err = w.Write(buf); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

func decodeContainer[T any](data []byte, required []string) ([]T, error) {
	if records, ok := decodeKnown[T](data, required); ok {
		return records, nil
	}
	var records []T
	err := eachRecord(data, required, func(record *T) error {
		records = append(records, *record)
		return nil
	})
	return records, err
}

// eachRecord matches fields by name, so it reads the files of older and newer writers.
func eachRecord[T any](data []byte, required []string, use func(*T) error) error {
	r, err := ocf.NewReader(bytes.NewReader(data), ocf.WithCodec(zstandard()),
		ocf.WithMaxBlockBytes(int64(len(data))), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return err
	}
	avroSchema := r.Metadata()["avro.schema"]
	if err := checkFields(avroSchema, required); err != nil {
		return err
	}
	var records int
	for ; ; records++ {
		var record T
		if err := r.Decode(&record); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := use(&record); err != nil {
			return err
		}
	}
	if check, ok := r.Metadata()[headerCheckKey]; ok && !bytes.Equal(check, headerCheck(avroSchema, records)) {
		return errHeaderCheck
	}
	return r.Close()
}

func checkFields(avroSchema []byte, required []string) error {
	for _, name := range required {
		if !bytes.Contains(avroSchema, []byte(strconv.Quote(name))) {
			return fmt.Errorf("its records have no field %s", name)
		}
	}
	return nil
}

func manifestPath(name string) string { return "manifest/" + name }

// getContainer fetches an Avro file in manifest/. A size of 0 is unknown.
func (s *Store) getContainer(ctx context.Context, name string, size int64) ([]byte, error) {
	if !isBaseName(name) {
		return nil, s.damaged("manifest", fmt.Errorf("%q is not a file name", name))
	}
	name = manifestPath(name)
	data, err := s.require(ctx, name)
	if err != nil {
		return nil, err
	}
	if size != 0 && size != int64(len(data)) {
		return nil, s.damaged(name, fmt.Errorf("it has %d bytes, not %d", len(data), size))
	}
	return data, nil
}

func readContainer[T any](ctx context.Context, s *Store, name string, size int64, required []string) ([]T, error) {
	data, err := s.getContainer(ctx, name, size)
	if err != nil {
		return nil, err
	}
	records, err := decodeContainer[T](data, required)
	if err != nil {
		return nil, s.damaged(manifestPath(name), err)
	}
	return records, nil
}
