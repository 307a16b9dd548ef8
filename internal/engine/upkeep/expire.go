package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Retention says which snapshots to keep: the newest Min, and those superseded
// less than Age ago, but no more than Max unless that is 0.
type Retention struct {
	Min, Max int
	Age      time.Duration
}

// retentionOf returns what a table's options ask for.
func retentionOf(v *view.View) Retention {
	return Retention{Min: v.Settings.RetainMin, Max: v.Settings.RetainMax, Age: v.Settings.RetainTime}
}

// expireDue expires now and then: often enough that little outlives the
// retention, and seldom enough to add nothing to the cost of a commit.
func (k *Keeper) expireDue(ctx context.Context) error {
	k.expiring.Lock()
	defer k.expiring.Unlock()
	v := k.table.Last()
	retention := retentionOf(v)
	if v.Version.ID <= int64(retention.Min) || retention.Max == 0 && time.Since(k.expiredAt) < min(retention.Age/10, time.Minute) {
		return nil
	}
	k.expiredAt = time.Now()
	_, err := Expire(ctx, k.table, retention, false)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // branches and the like: expiry is left to the engine that made them
	}
	return err
}

// Expire deletes the snapshots that neither the retention nor a consumer
// keeps, with the files and the log that only they reach.
func Expire(ctx context.Context, t *view.Table, retention Retention, dryRun bool) (removed manifest.Removed, err error) {
	earliest, latest, err := t.Meta.Range(ctx)
	if err != nil {
		return removed, err
	}
	keepFrom, err := t.SnapshotAt(ctx, time.Now().Add(-retention.Age))
	if err != nil && !errors.Is(err, errs.Expired) {
		return removed, err
	}
	if retention.Max > 0 {
		keepFrom = max(keepFrom, latest-int64(retention.Max)+1)
	}
	if keepFrom = min(keepFrom, latest-int64(max(retention.Min, 1))+1); keepFrom <= earliest {
		return removed, nil
	}
	ignored, err := dropAbandoned(ctx, t, dryRun)
	if err != nil {
		return removed, err
	}
	if removed, err = t.Meta.Expire(ctx, keepFrom, dryRun, ignored...); err != nil || dryRun || removed.Snapshots == 0 {
		return removed, err
	}
	return removed, trimLog(ctx, t)
}

// dropAbandoned deletes the abandoned consumers or, in a dry run, returns their names.
func dropAbandoned(ctx context.Context, t *view.Table, dryRun bool) (spared []string, err error) {
	consumers, err := t.Meta.Consumers(ctx)
	for _, consumer := range consumers {
		if !abandoned(consumer, t.Last().Settings.ConsumerExpiry) {
			continue
		}
		if dryRun {
			spared = append(spared, consumer.Name)
			continue
		}
		if err := t.Meta.DeleteConsumer(ctx, consumer.Name); err != nil && !errors.Is(err, errs.NotFound) {
			return nil, err
		}
		t.Logger.Warn("deleted an abandoned consumer", "consumer", consumer.Name, "saved", consumer.Updated)
	}
	return spared, err
}

// trimLog gives up the log before the oldest snapshot.
func trimLog(ctx context.Context, t *view.Table) error {
	earliest, _, err := t.Meta.Range(ctx)
	if err != nil {
		return err
	}
	oldest, err := t.Meta.Snapshot(ctx, earliest)
	if err == nil && oldest.LogOffset > 0 {
		if err = t.Meta.Checkpoint(ctx, oldest); err == nil {
			err = t.Log.Trim(ctx, oldest.LogOffset)
		}
	}
	if errors.Is(err, errs.Expired) {
		return nil // another process is further along, and trims when it is done
	}
	return err
}
