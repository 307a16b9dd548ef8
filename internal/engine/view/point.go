package view

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Point finds a moment in a table's history, given its present. Nil is the present.
type Point func(ctx context.Context, now *View) (*View, error)

// At returns the view at a point. A past one has the schema of its time.
func (t *Table) At(ctx context.Context, point Point) (*View, error) {
	now, err := t.Refresh(ctx)
	if err != nil || point == nil {
		return now, err
	}
	return point(ctx, now)
}

// Snapshot is a snapshot by its id; 0 is the empty table before the first.
func Snapshot(id int64) Point {
	return func(ctx context.Context, now *View) (*View, error) {
		if id < 0 {
			return nil, errs.Newf(errs.NotFound, "snapshot %d not found", id)
		}
		version, err := now.table.Meta.At(ctx, id)
		if err != nil {
			return nil, err
		}
		return now.past(ctx, version)
	}
}

// Tag is a tagged snapshot.
func Tag(name string) Point {
	return func(ctx context.Context, now *View) (*View, error) {
		version, err := now.table.Meta.Tag(ctx, name)
		if err != nil {
			return nil, err
		}
		return now.past(ctx, version)
	}
}

// Earliest is the oldest state that is kept.
func Earliest(ctx context.Context, now *View) (*View, error) {
	earliest, _, err := now.table.Meta.Range(ctx)
	if err != nil {
		return nil, err
	}
	if earliest <= 1 {
		earliest = 0
	}
	return Snapshot(earliest)(ctx, now)
}

// Time is the table as it was at a time, logged writes included.
func Time(at time.Time) Point {
	return func(ctx context.Context, now *View) (*View, error) {
		id, err := now.table.SnapshotAt(ctx, at)
		if err != nil {
			return nil, err
		}
		v, err := Snapshot(id)(ctx, now)
		if err != nil {
			return nil, err
		}
		return v.replay(ctx, now.Offset, at.UnixMilli())
	}
}

// SnapshotAt returns the snapshot that was the latest at a time.
func (t *Table) SnapshotAt(ctx context.Context, at time.Time) (int64, error) {
	earliest, latest, err := t.Meta.Range(ctx)
	if err != nil || latest == 0 {
		return 0, err
	}
	low, high := earliest-1, latest
	for low < high {
		middle := (low + high + 1) / 2
		s, err := t.Meta.Snapshot(ctx, middle)
		switch {
		case errors.Is(err, errs.Expired):
			low, earliest = middle, middle+1
		case err != nil:
			return 0, err
		case s.Time.After(at):
			high = middle - 1
		default:
			low = middle
		}
	}
	if low < earliest && earliest > 1 {
		return 0, errs.Newf(errs.Expired, "%s: the state at %s has expired; the oldest snapshot is %d", t.Name, at.UTC().Format(time.RFC3339), earliest)
	}
	return low, nil
}

// Position spells the view's place in history as "table:snapshot:offset".
func (v *View) Position() string { return v.PositionAt(v.Offset) }

// PositionAt is Position once the view has reached a later log offset.
func (v *View) PositionAt(offset int64) string {
	text := append(make([]byte, 0, 80), v.table.ID...)
	text = strconv.AppendInt(append(text, ':'), v.Version.ID, 10)
	return string(strconv.AppendInt(append(text, ':'), offset, 10))
}

// ParsePosition splits what View.Position spelled.
func ParsePosition(position string) (table string, snapshot, offset int64, err error) {
	if parts := strings.Split(position, ":"); len(parts) == 3 {
		snapshot, badSnapshot := strconv.ParseInt(parts[1], 10, 64)
		offset, badOffset := strconv.ParseInt(parts[2], 10, 64)
		if badSnapshot == nil && badOffset == nil && snapshot >= 0 && offset >= 0 {
			return parts[0], snapshot, offset, nil
		}
	}
	return "", 0, 0, errs.Newf(errs.Invalid, "%q is not a position", position)
}

// Position is the point that View.Position spelled.
func Position(position string) Point {
	return func(ctx context.Context, now *View) (*View, error) {
		table, snapshot, offset, err := ParsePosition(position)
		if err != nil {
			return nil, err
		}
		if table != now.table.ID || offset > now.Offset {
			return nil, errs.Newf(errs.Invalid, "position %s is not in the history of this table, %s", position, now.table.Name)
		}
		v, err := Snapshot(snapshot)(ctx, now)
		if err == nil {
			v, err = v.replay(ctx, offset, math.MaxInt64)
		}
		if err == nil && v.Offset != offset {
			return nil, errs.Newf(errs.Invalid, "position %s is not at the end of a write", position)
		}
		return v, err
	}
}

func (v *View) past(ctx context.Context, version *manifest.Version) (*View, error) {
	if version.SchemaID == v.Schema.ID {
		return v.Of(version), nil
	}
	s, err := v.table.Meta.Schema(ctx, version.SchemaID)
	if err != nil {
		return nil, err
	}
	shape, err := v.table.newShape(s)
	if err != nil {
		return nil, err
	}
	return v.table.newView(shape, version), nil
}

// replay extends the view with the log, up to an offset or a time.
func (v *View) replay(ctx context.Context, offset, timeMillis int64) (*View, error) {
	for frame, err := range v.table.Frames(ctx, v.Offset, offset) {
		if err != nil {
			return nil, err
		}
		if frame.TimeMillis > timeMillis {
			break
		}
		if v, err = v.WithFrame(frame); err != nil {
			return nil, err
		}
	}
	return v, nil
}
