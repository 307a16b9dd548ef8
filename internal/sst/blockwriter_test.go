package sst_test

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/sst"
)

func TestWorkersDoNotChangeTheFile(t *testing.T) {
	s := table("id BIGINT, n BIGINT, price DOUBLE, s STRING, tags ARRAY<INT>")
	rows := randomRows(s, 40_000, 1)
	defer rows.Release()
	alone, _ := write(t, s, rows, sst.WriterOptions{Hasty: true, MemoryBudget: 1})
	shared, _ := write(t, s, rows, sst.WriterOptions{Hasty: true, MemoryBudget: 1, Workers: 3})
	// The footer lists each chunk's encodings in no fixed order.
	body := bytes.LastIndex(alone, []byte("TBLSTORE")) - 4
	if len(alone) != len(shared) || !bytes.Equal(alone[:body], shared[:body]) {
		t.Errorf("one worker writes %d bytes, and three write %d others", len(alone), len(shared))
	}
	check(t, compareAll(open(shared, s), rows, memory.DefaultAllocator))
}
