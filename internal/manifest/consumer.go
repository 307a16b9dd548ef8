package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
	"unicode/utf8"

	"github.com/tablestore/tablestore/internal/errs"
)

// Consumer is a named reader's progress. Expiry keeps the snapshots that it still needs.
type Consumer struct {
	Name     string
	Snapshot int64  // the oldest snapshot needed; Paimon's nextSnapshot
	Position string // opaque; empty if another engine saved the consumer
	Updated  time.Time
}

type consumerJSON struct {
	Snapshot      *int64 `json:"nextSnapshot"`
	Position      string `json:"tablestore.position,omitempty"`
	UpdatedMillis int64  `json:"tablestore.updated,omitempty"`
}

func consumerPath(name string) string { return "consumer/consumer-" + name }

func checkConsumerName(name string) error {
	if name == pinName {
		return errs.Newf(errs.Invalid, "consumer name %q is reserved", name)
	}
	return checkName("consumer", name)
}

// SaveConsumer durably stores c; a zero Updated means now. Once it succeeds,
// expiry keeps c.Snapshot. If it is too late for that, it fails with
// errs.Expired and leaves the consumer as it was.
func (s *Store) SaveConsumer(ctx context.Context, c Consumer) error {
	if err := checkConsumerName(c.Name); err != nil {
		return err
	}
	if c.Snapshot < 0 || !utf8.ValidString(c.Position) {
		return errs.Newf(errs.Invalid, "consumer %s: its snapshot is negative or its position is not UTF-8 text", c.Name)
	}
	if c.Updated.IsZero() {
		c.Updated = time.Now()
	}
	data, err := marshalSealed(consumerJSON{Snapshot: &c.Snapshot, Position: c.Position, UpdatedMillis: c.Updated.UnixMilli()})
	if err != nil {
		return err
	}
	path := consumerPath(c.Name)
	old, err := s.replaceConsumer(ctx, path, data)
	if err != nil {
		return err
	}
	if before, err := parseConsumer(old); err == nil && *before.Snapshot <= c.Snapshot {
		return nil // the old position has been holding expiry back
	}
	if err = s.checkKept(ctx, c.Snapshot); err == nil {
		return nil
	}
	err = fmt.Errorf("consumer %s: %w", c.Name, err)
	if ctx = context.WithoutCancel(ctx); old == nil {
		return errors.Join(err, s.dir.Delete(ctx, path))
	}
	return errors.Join(err, s.dir.Put(ctx, path, old))
}

// replaceConsumer returns the bytes that were there, if any. It replaces a
// damaged file, but not a later release's.
func (s *Store) replaceConsumer(ctx context.Context, path string, data []byte) ([]byte, error) {
	old, err := s.dir.Get(ctx, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := checkSeal(old); errors.Is(err, errors.ErrUnsupported) {
		return nil, s.damaged(path, err)
	}
	return old, s.dir.Put(ctx, path, data)
}

func parseConsumer(data []byte) (j consumerJSON, err error) {
	if err := unmarshalShared(data, &j); err != nil {
		return j, err
	}
	if j.Snapshot == nil {
		return j, errors.New("it has no nextSnapshot")
	}
	return j, nil
}

// Consumer returns the named consumer, or errs.NotFound.
func (s *Store) Consumer(ctx context.Context, name string) (Consumer, error) {
	if err := checkConsumerName(name); err != nil {
		return Consumer{}, err
	}
	return s.readConsumer(ctx, name)
}

func (s *Store) readConsumer(ctx context.Context, name string) (Consumer, error) {
	path := consumerPath(name)
	data, err := s.dir.Get(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return Consumer{}, fmt.Errorf("consumer %s: %w", name, errs.NotFound)
	} else if err != nil {
		return Consumer{}, err
	}
	j, err := parseConsumer(data)
	if err != nil {
		return Consumer{}, s.damaged(path, err)
	}
	c := Consumer{Name: name, Snapshot: *j.Snapshot, Position: j.Position, Updated: time.UnixMilli(j.UpdatedMillis).UTC()}
	if j.UpdatedMillis == 0 {
		stat, err := s.dir.Stat(ctx, path)
		if err != nil {
			return Consumer{}, err
		}
		c.Updated = stat.Modified.UTC()
	}
	return c, nil
}

// Consumers returns every consumer, by name, except the one that guards the log offset.
func (s *Store) Consumers(ctx context.Context) ([]Consumer, error) {
	return readAll(ctx, s, "consumer", func(name string) (Consumer, error) {
		if name == pinName {
			return Consumer{}, errs.NotFound
		}
		return s.readConsumer(ctx, name)
	})
}

// DeleteConsumer removes a consumer, or fails with errs.NotFound.
func (s *Store) DeleteConsumer(ctx context.Context, name string) error {
	if err := checkConsumerName(name); err != nil {
		return err
	}
	return s.deleteNamed(ctx, "consumer", name)
}
