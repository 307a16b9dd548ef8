package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

func (v *verifier) log(ctx context.Context) {
	if v.schema == nil {
		return // only a schema says where the log is, and all have been reported
	}
	birth, _ := v.dir.Get(ctx, view.FirstSchema) // likewise reported
	log, id, err := view.OpenLog(ctx, v.dir, v.schema, birth)
	if err != nil {
		v.note(view.LogDir, err)
		return
	}
	defer func() { _ = log.Close() }()
	name := view.LogDir + "/" + id
	v.noteHint(logstore.CheckHint(ctx, log))
	at, err := oldestOffset(ctx, v.meta)
	if err != nil { // the snapshot has been reported
		if len(v.offsets) == 0 {
			return
		}
		at = v.offsets[0]
	}
	reached := slices.Max(append(v.offsets, at))
	end, err := log.Bounds(ctx, reached)
	v.note(name, unlessExpired(err))
	for end = max(end, reached); at < end && ctx.Err() == nil; {
		if at, err = v.frames(ctx, log, at, end); err == nil {
			return
		}
		if oldest, _ := oldestOffset(ctx, v.meta); oldest > at {
			at = oldest
			continue
		}
		if errors.Is(err, errs.Expired) && at < v.recovered {
			at = v.recovered
			continue
		}
		v.note(name, err)
		next := slices.IndexFunc(v.offsets, func(offset int64) bool { return offset > at })
		if next < 0 {
			return
		}
		at = v.offsets[next]
	}
}

// frames decodes the log between two offsets, and returns how far it got.
func (v *verifier) frames(ctx context.Context, log logstore.Log, at, end int64) (int64, error) {
	reader := log.Open(at)
	defer func() { _ = reader.Close() }()
	for at < end {
		record, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			return at, fmt.Errorf("the log ends at offset %d, but should reach %d", at, end)
		} else if err != nil {
			return at, err
		}
		var schemaErr error
		_, err = logstore.DecodeFrame(record.Data, func(id int64) (*arrow.Schema, error) {
			s, err := v.meta.Schema(ctx, id)
			if schemaErr = err; err != nil {
				return nil, err
			}
			return s.Changes(), nil
		})
		if schemaErr != nil {
			v.note("schema", schemaErr)
		} else if err != nil {
			return at, fmt.Errorf("offset %d: %w", at, err)
		}
		at = record.Next
		v.result.Frames++
	}
	return at, nil
}
