package stream

import (
	"fmt"
	"io"
	"os"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// CheckSchemaSize refuses the text of a schema that has this many bytes.
func CheckSchemaSize(size int) error {
	if size > limits.SchemaBytes {
		return errs.Newf(errs.Invalid, "the schema is past the limit of %d MiB", limits.SchemaBytes>>20)
	}
	return nil
}

// ReadSchema returns the content of a schema's file, unless it is past the limit.
func ReadSchema(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limits.SchemaBytes+1))
	if err != nil {
		return nil, err
	}
	if err := CheckSchemaSize(len(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
