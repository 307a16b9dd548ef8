package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/kafkaconn"
)

const (
	// checkEvery is how often a reader looks at the topic itself.
	checkEvery = time.Second
	// deletedAfter is how long a restarting broker may deny that a topic exists.
	deletedAfter = 5 * time.Second
	// Fetches are small because their size is before decompression.
	fetchBytes    = 2 << 20
	batchMaxBytes = 256 << 20
)

// reader yields the committed messages of all partitions of a topic.
type reader struct {
	topic  *topic
	client *kgo.Client
	at     position
	stable []int64 // by partition, how far a fetch last said that it can be read
	end    []int64 // where to stop; nil means never

	checked         time.Time
	failing, denied kafkaconn.Streak
	messages        []format.Message
}

func (t *topic) newReader(ctx context.Context, from position, once bool) (*reader, error) {
	l, err := t.describe(ctx)
	if err != nil {
		return nil, err
	}
	if !from.matches(l.id) || len(l.leaders) < len(from.next) {
		return nil, errRecreated
	}
	r := &reader{topic: t, at: position{l.id, make([]int64, len(l.leaders))}, checked: time.Now()}
	copy(r.at.next, from.next)
	r.stable = slices.Clone(r.at.next)
	end, err := t.checkKept(ctx, r.at)
	if err != nil {
		return nil, err
	}
	if once {
		r.end = end
	}
	r.client, err = kgo.NewClient(t.url.Options(
		kgo.ConsumePartitions(r.assignment(0)), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.MaxDecompressBatchBytes(batchMaxBytes),
		kgo.FetchMaxWait(checkEvery), kgo.MetadataMinAge(checkEvery/4),
	)...)
	return r, err
}

// assignment is where to read the partitions from first on.
func (r *reader) assignment(first int) map[string]map[int32]kgo.Offset {
	offsets := map[int32]kgo.Offset{}
	for i := first; i < len(r.at.next); i++ {
		offsets[int32(i)] = kgo.NewOffset().At(r.at.next[i])
	}
	return map[string]map[int32]kgo.Offset{r.topic.name: offsets}
}

func (r *reader) Partitions() int { return len(r.at.next) }

func (r *reader) Position() string { return r.at.String() }

func (r *reader) Close() { r.client.Close() }

func (r *reader) reached(offsets []int64) bool {
	for i, offset := range offsets {
		if r.at.next[i] < offset {
			return false
		}
	}
	return true
}

// Done reports that a reader with an end has reached it.
func (r *reader) Done() bool { return r.end != nil && r.reached(r.end) }

// Behind reports that more can be fetched at once.
func (r *reader) Behind() bool { return !r.reached(r.stable) }

// Read returns the next messages, which are valid until the next call, or none
// after about a second.
func (r *reader) Read(ctx context.Context) ([]format.Message, error) {
	clear(r.messages)
	r.messages = r.messages[:0]
	if time.Since(r.checked) >= checkEvery {
		return nil, r.check(ctx)
	}
	limited, cancel := context.WithDeadline(ctx, r.checked.Add(checkEvery))
	defer cancel()
	for _, fetch := range r.client.PollFetches(limited) {
		for _, t := range fetch.Topics {
			if !r.at.matches(t.TopicID) {
				return nil, errRecreated
			}
			for _, p := range t.Partitions {
				if err := r.take(ctx, p); err != nil {
					return nil, err
				}
			}
		}
	}
	return r.messages, ctx.Err()
}

func (r *reader) take(ctx context.Context, p kgo.FetchPartition) error {
	switch {
	case errors.Is(p.Err, context.DeadlineExceeded), errors.Is(p.Err, context.Canceled),
		errors.Is(p.Err, kerr.UnknownTopicID), errors.Is(p.Err, kerr.UnknownTopicOrPartition): // check tells why
		return nil
	case errors.Is(p.Err, kerr.OffsetOutOfRange):
		_, err := r.topic.checkKept(ctx, r.at)
		return cmp.Or(err, fmt.Errorf("partition %d: %w", p.Partition, p.Err))
	case p.Err != nil:
		return fmt.Errorf("partition %d: %w", p.Partition, p.Err)
	}
	r.stable[p.Partition] = p.LastStableOffset
	for _, record := range p.Records {
		r.at.next[p.Partition] = max(r.at.next[p.Partition], record.Offset+1)
		if record.Attrs.IsControl() {
			continue
		}
		m := format.Message{
			Key: record.Key, Value: record.Value,
			Topic: record.Topic, Partition: record.Partition, Offset: record.Offset, Time: record.Timestamp,
		}
		for _, header := range record.Headers {
			m.Headers = append(m.Headers, format.Header(header))
		}
		r.messages = append(r.messages, m)
	}
	return nil
}

// check notices what fetching does not: new partitions, a topic or a cluster
// that is gone, and offsets that hold nothing to read.
func (r *reader) check(ctx context.Context) error {
	defer func() { r.checked = time.Now() }()
	limited, cancel := context.WithTimeout(ctx, min(r.topic.timeout, connectTimeout))
	defer cancel()
	l, err := r.topic.describe(limited)
	if err == nil {
		if !r.at.matches(l.id) {
			return errRecreated
		}
		r.grow(len(l.leaders))
		err = r.skipGaps(limited, l)
	}
	return cmp.Or(ctx.Err(), r.endure(err))
}

// endure takes the outcome of a check, and fails once checks have failed for too long.
func (r *reader) endure(err error) error {
	switch {
	case r.denied.Exceeds(errors.Is(err, kerr.UnknownTopicOrPartition), min(deletedAfter, r.topic.timeout)):
		return errors.New("the topic was deleted")
	case r.failing.Exceeds(err != nil, r.topic.timeout):
		return fmt.Errorf("no answer for %s: %w", r.topic.timeout, err)
	}
	return nil
}

func (r *reader) grow(partitions int) {
	if known := len(r.at.next); partitions > known {
		added := make([]int64, partitions-known)
		r.at.next, r.stable = append(r.at.next, added...), append(r.stable, added...)
		r.client.AddConsumePartitions(r.assignment(known))
	}
}

// skipGaps passes over aborted and compacted offsets, which the client does in
// silence, and ends a partition before a transaction that is still open.
func (r *reader) skipGaps(ctx context.Context, l layout) error {
	for i, next := range r.at.next {
		ends := i < len(r.end) && next < r.end[i]
		if !ends && next >= r.stable[i] || i >= len(l.leaders) || r.client.BufferedFetchRecords() > 0 {
			continue
		}
		found, after, err := r.peek(ctx, l, int32(i))
		if err != nil {
			return err
		}
		if len(found.Records) > 0 {
			continue
		}
		if r.at.next[i] = max(next, after); ends && r.at.next[i] >= found.LastStableOffset {
			r.end[i] = r.at.next[i]
		}
	}
	return nil
}

// peek fetches a partition's next messages, and tells the offset after them.
func (r *reader) peek(ctx context.Context, l layout, partition int32) (found kgo.FetchPartition, after int64, err error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, r.at.next[partition], 64<<10
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = 1 // read_committed
	request.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.name, TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, r.topic.client.Broker(int(l.leaders[partition])))
	if err != nil {
		return found, 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return found, 0, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNoAnswer)
	}
	options := kgo.ProcessFetchPartitionOpts{
		Offset: wanted.FetchOffset, IsolationLevel: kgo.ReadCommitted(), Topic: r.topic.name, Partition: partition,
	}
	found, after = kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return found, after, found.Err
}
