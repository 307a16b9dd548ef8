package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

const (
	saveEvery = time.Second
	// rowsPending marks a stored position whose rows have not all been consumed.
	// They are sent again as of that same position: a later one would miss the
	// deletes of rows that did get through.
	rowsPending = "rows@"
)

// start sets the stream's first view, and reports whether its rows are due.
func (s *stream) start(ctx context.Context, now *view.View, config Config) (withRows bool, err error) {
	from, withRows := config.From, !config.ChangesOnly
	if config.Consumer != "" {
		saved, err := s.table.Meta.Consumer(ctx, config.Consumer)
		if err == nil {
			if config.Delivered != nil {
				saved = advanced(saved, config.Delivered())
			}
			from, withRows = Resume(saved)
			s.repeatsUntil = now.Offset
		} else if !errors.Is(err, errs.NotFound) {
			return false, err
		}
	}
	v := now
	if from != nil {
		if v, err = from(ctx, now); err != nil {
			return false, err
		}
	}
	if s.view, err = v.Fork().WithSchema(now.Schema); err != nil || config.Consumer == "" {
		return withRows, err
	}
	consumer := manifest.Consumer{Name: config.Consumer, Snapshot: v.Version.ID, Position: v.Position()}
	if withRows {
		consumer.Position = rowsPending + consumer.Position
	}
	s.progress, err = startProgress(ctx, s.table, consumer, config)
	return withRows, err
}

// Resume returns where a saved consumer goes on, and whether with that point's rows.
func Resume(saved manifest.Consumer) (from view.Point, withRows bool) {
	if saved.Position == "" { // another engine's: Snapshot is the next that it wants
		return view.Snapshot(saved.Snapshot - 1), false
	}
	position, withRows := strings.CutPrefix(saved.Position, rowsPending)
	return view.Position(position), withRows
}

// advanced moves a consumer to a position, unless it is past it already.
func advanced(c manifest.Consumer, position string) manifest.Consumer {
	_, snapshot, offset, err := view.ParsePosition(position)
	if savedOffset, _ := SavedOffset(c); err == nil && snapshot >= c.Snapshot && offset >= savedOffset {
		c.Snapshot, c.Position = snapshot, position
	}
	return c
}

// progress saves a consumer in the background, off the path of its changes.
// A nil progress saves nothing.
type progress struct {
	table   *view.Table
	config  Config
	stop    chan struct{}
	done    chan struct{}
	saved   manifest.Consumer // the saver's alone
	savedAt time.Time         // likewise

	mu      sync.Mutex
	reached manifest.Consumer
	emitted string // the position of the last batch
	err     error
}

func startProgress(ctx context.Context, t *view.Table, consumer manifest.Consumer, config Config) (*progress, error) {
	p := &progress{table: t, config: config, reached: consumer, stop: make(chan struct{}), done: make(chan struct{})}
	if err := p.save(ctx); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		ticker := time.NewTicker(saveEvery)
		defer ticker.Stop()
		for {
			select {
			case <-p.stop:
				return
			case <-ticker.C:
			}
			// A save that was cut off could land late, over a newer one.
			err := p.save(context.WithoutCancel(ctx))
			p.mu.Lock()
			p.err = err
			p.mu.Unlock()
		}
	}()
	return p, nil
}

// reach notes that all up to a position is emitted, and reports a failed save.
func (p *progress) reach(snapshot int64, position string, withBatch bool) error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reached.Snapshot, p.reached.Position = snapshot, position
	if withBatch {
		p.emitted = position
	}
	return p.err
}

func (p *progress) save(ctx context.Context) error {
	p.mu.Lock()
	reached, emitted := p.reached, p.emitted
	p.mu.Unlock()
	if p.config.Delivered != nil && emitted != "" {
		if delivered := p.config.Delivered(); delivered != emitted {
			reached = advanced(p.saved, delivered)
		}
	}
	// A consumer that is idle but running must not pass for abandoned.
	lifetime := p.table.Last().Settings.ConsumerExpiry
	if reached == p.saved && (lifetime == 0 || time.Since(p.savedAt) < lifetime/4) {
		return nil
	}
	if err := p.table.Meta.SaveConsumer(ctx, reached); err != nil {
		return fmt.Errorf("save consumer %s: %w", reached.Name, err)
	}
	p.saved, p.savedAt = reached, time.Now()
	return nil
}

func (p *progress) close(ctx context.Context) error {
	if p == nil {
		return nil
	}
	if p.config.Drain != nil {
		p.config.Drain()
	}
	close(p.stop)
	<-p.done
	return p.save(context.WithoutCancel(ctx))
}
