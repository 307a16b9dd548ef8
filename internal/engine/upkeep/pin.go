package upkeep

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// OrphanAge is how old a file that nothing refers to must be to count as
// abandoned. Files older than half of it are never committed.
const OrphanAge = 24 * time.Hour

// TooOld reports whether files begun at some time may no longer be committed. It
// goes by the wall clock, as the monotonic one stops while a machine sleeps.
func TooOld(begun time.Time) bool { return time.Since(begun.Round(0)) > OrphanAge/2 }

// pinPrefix starts the names of the consumers that running overwrites hold.
const pinPrefix = "tablestore-overwrite-"

// Pin returns the present view and keeps its snapshot, and all that follows,
// from expiring until unpin is called, or for OrphanAge if the process dies.
func Pin(ctx context.Context, t *view.Table) (v *view.View, unpin func(), err error) {
	name := pinPrefix + uuid.NewString()
	unpin = func() { release(t, name) }
	for v = t.Last(); ; {
		err := t.Meta.SaveConsumer(ctx, manifest.Consumer{Name: name, Snapshot: v.Version.ID})
		if errors.Is(err, errs.Expired) {
			if v, err = t.Refresh(ctx); err == nil {
				continue
			}
		}
		if err != nil {
			unpin()
			return nil, nil, err
		}
		return v, unpin, nil
	}
}

func release(t *view.Table, consumer string) {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	if err := t.Meta.DeleteConsumer(ctx, consumer); err != nil && !errors.Is(err, errs.NotFound) {
		t.Logger.Warn("an ended overwrite holds back expiry for a day", "consumer", consumer, "error", err)
	}
}

// abandoned reports whether a consumer has been silent for longer than its
// lifetime, of which 0 is endless. An overwrite's pin has a lifetime of its own.
func abandoned(c manifest.Consumer, lifetime time.Duration) bool {
	if strings.HasPrefix(c.Name, pinPrefix) {
		lifetime = OrphanAge
	}
	return lifetime > 0 && time.Since(c.Updated) > lifetime
}
