// Package kafka keeps a table's log in a Kafka topic. Programs link it through
// driver/kafka.
//
// Every message names the offset at which it must land, and counts only there.
// So an owner extends only the log that it knows, however long it was paused,
// and whatever the broker has forgotten about it. The epoch of a transactional
// id lets a successor stop an owner that never pauses. The format is described
// in docs/log-format.md.
package kafka

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/kafkaconn"
	"github.com/tablestore/tablestore/internal/logstore"
)

func init() { logstore.Register("kafka", open) }

type topicLog struct {
	*partition
	target   *kafkaconn.Target
	replicas int // of a new topic, or 0 to suit the cluster
}

func open(_ context.Context, location, tableID string) (logstore.Log, error) {
	target, err := kafkaconn.Parse(location, "replicas")
	if err != nil {
		return nil, err
	}
	l := &topicLog{target: target}
	if text, given := target.Params["replicas"]; given {
		n, err := strconv.ParseInt(text, 10, 16)
		if err != nil || n < 1 {
			return nil, errs.Newf(errs.Invalid, "Kafka URL: replicas must be a positive number")
		}
		l.replicas = int(n)
	}
	suffix := "-" + tableID
	if room := kafkaconn.MaxTopicBytes - len(suffix); len(target.Path) > room {
		return nil, errs.Newf(errs.Invalid, "Kafka URL: the topic's name ends in the table's id, which leaves %d bytes for its prefix", room)
	}
	if l.partition, err = connect(target, cmp.Or(target.Path, "tablestore")+suffix); err != nil {
		return nil, err
	}
	return l, nil
}

// reached is last for a log that must reach an offset.
func (p *partition) reached(ctx context.Context, from int64) (*message, int64, error) {
	m, high, err := p.last(ctx)
	if err == nil && m.end() < from {
		err = errs.Newf(errs.Corrupt, "it ends at offset %d, but should reach %d", m.end(), from)
	}
	return m, high, err
}

func (l *topicLog) Bounds(ctx context.Context, from int64) (int64, error) {
	m, _, err := l.reached(ctx, from)
	if err != nil {
		return 0, l.named(err)
	}
	return m.end(), nil
}

func (l *topicLog) Describe(ctx context.Context) (logstore.Info, error) {
	info := logstore.Info{Backend: "kafka"}
	start, err := l.offset(ctx, earliest)
	if err != nil {
		return info, l.named(err)
	}
	m, _, err := l.last(ctx)
	if err != nil {
		return info, l.named(err)
	}
	info.First, info.End, info.Bytes = firstKept(start), m.end(), l.storedBytes(ctx)
	info.Owner, _ = m.holder()
	return info, nil
}

func (l *topicLog) Close() error {
	l.client.Close()
	return nil
}
