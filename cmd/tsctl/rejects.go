package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/printable"
)

// rejectsFile keeps the records that --rejects sets aside, one JSON object a
// line. A nil one has nothing to sync or close.
type rejectsFile struct {
	path          string
	file          *os.File
	regular       bool
	buffer        *bufio.Writer
	count, synced int64
}

type reject struct {
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`
	Error  string `json:"error"`
	Record string `json:"record"`
	Raw    []byte `json:"record_base64,omitempty"` // only where JSON text cannot hold the record
}

// create empties the file, unless it is one of the inputs.
func (r *rejectsFile) create(inputs []string, stdin io.Reader) (err error) {
	existing, err := os.Stat(r.path)
	r.regular = err != nil || existing.Mode().IsRegular()
	for _, name := range inputs {
		if info, err := statInput(name, stdin); err == nil && r.regular && os.SameFile(info, existing) {
			return usagef("--rejects %s is also an input, and would be overwritten", r.path)
		}
	}
	if r.file, err = os.Create(r.path); err != nil {
		return fmt.Errorf("--rejects: %w", err)
	}
	r.buffer = bufio.NewWriter(printable.NewWriter(r.file)) // it may be a terminal, or be shown on one
	return nil
}

// appendRejects keeps what earlier runs rejected, which is never read again.
func appendRejects(path string) (*rejectsFile, error) {
	existing, err := os.Stat(path)
	r := &rejectsFile{path: path, regular: err != nil || existing.Mode().IsRegular()}
	r.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	r.buffer = bufio.NewWriter(r.file)
	return r, err
}

func statInput(name string, stdin io.Reader) (os.FileInfo, error) {
	if f, ok := stdin.(*os.File); ok && name == "-" {
		return f.Stat()
	}
	return os.Stat(name)
}

func (r *rejectsFile) add(bad *format.Error) error {
	line := reject{File: bad.File, Line: bad.Line, Column: bad.Column, Error: bad.Err.Error(), Record: bad.Record}
	if !utf8.ValidString(bad.Record) {
		line.Raw = []byte(bad.Record)
	}
	r.count++
	encoder := json.NewEncoder(r.buffer)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

// sync comes before a commit or an acknowledgement, after which the sender
// may discard its copy of the rejected records.
func (r *rejectsFile) sync() error {
	if r == nil || r.synced == r.count {
		return nil
	}
	r.synced = r.count
	if err := r.buffer.Flush(); err != nil || !r.regular {
		return err
	}
	return r.file.Sync()
}

func (r *rejectsFile) close() error {
	if r == nil {
		return nil
	}
	return errors.Join(r.sync(), r.file.Close())
}
