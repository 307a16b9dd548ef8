package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tablestore/tablestore/internal/errs"
)

const fetchBytes = 4 << 20

var decompressor = kgo.DefaultDecompressor() // a topic may be set to compress

// stretch is the answer to one fetch. It holds only what all in-sync replicas have.
type stretch struct {
	records []*kgo.Record
	next    int64 // the offset to fetch next
	start   int64 // of the partition
	high    int64 // its high watermark
}

// fetch returns at least one batch if there is one, and waits for one for so long.
func (p *partition) fetch(ctx context.Context, from int64, maxBytes int32, wait time.Duration) (s stretch, err error) {
	err = p.do(ctx, func(r *route) error {
		part := kmsg.NewFetchRequestTopicPartition()
		part.CurrentLeaderEpoch, part.FetchOffset, part.PartitionMaxBytes = r.epoch, from, maxBytes
		request := kmsg.NewPtrFetchRequest()
		request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, maxBytes
		request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, TopicID: r.topicID, Partitions: []kmsg.FetchRequestTopicPartition{part}}}
		response, err := request.RequestWith(ctx, r.leader)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer // also how a broker throttles
		}
		answer := &response.Topics[0].Partitions[0]
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return err
		}
		got, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, Topic: p.topic}, answer, decompressor, nil)
		if got.Err != nil {
			return errs.Newf(errs.Corrupt, "the batch at offset %d is corrupt: %w", next, got.Err)
		}
		s = stretch{got.Records, next, got.LogStartOffset, got.HighWatermark}
		return nil
	})
	return s, err
}

// firstKept is the trim point. A trim leaves the message before it, so that the
// topic always tells where the log ends and who owns it.
func firstKept(partitionStart int64) int64 {
	if partitionStart == 0 {
		return 0
	}
	return partitionStart + 1
}

// read fetches the log from an offset that it is known to have reached. It
// makes progress unless that is the high watermark.
func (p *partition) read(ctx context.Context, from int64, wait time.Duration) (stretch, error) {
	s, err := p.fetch(ctx, from, fetchBytes, wait)
	outside := errors.Is(err, kerr.OffsetOutOfRange)
	if outside {
		s.start, err = p.offset(ctx, earliest)
	}
	switch first := firstKept(s.start); {
	case err != nil:
		return s, err
	case from < first:
		return s, fmt.Errorf("offset %d has %w; the first one kept is %d", from, errs.Expired, first)
	case outside:
		return s, errs.Newf(errs.Corrupt, "the topic ends before offset %d, which it should reach", from)
	}
	return s, nil
}

// last returns the last message that counts, and the offset after all messages.
// An empty log reads as if it had been released.
func (p *partition) last(ctx context.Context) (m *message, high int64, err error) {
	for known := int64(-1); ; known = high {
		if high, err = p.offset(ctx, latest); err != nil {
			return nil, 0, err
		}
		if m, err = p.lastBefore(ctx, high); !errors.Is(err, kerr.OffsetOutOfRange) {
			return m, high, err
		}
		if high == known { // or else a trim overtook the search
			return nil, 0, errs.Newf(errs.Corrupt, "something else has deleted the messages up to offset %d", high)
		}
	}
}

func (p *partition) lastBefore(ctx context.Context, high int64) (*message, error) {
	for at := high - 1; at >= 0; at-- {
		s, err := p.fetch(ctx, at, 1, 0)
		if err != nil {
			return nil, err
		}
		if s.next == at || len(s.records) > 0 && s.records[0].Offset != at {
			return nil, errs.Newf(errs.Corrupt, "the message at offset %d is missing", at)
		}
		if len(s.records) > 0 { // or else it is the marker of another program's transaction
			if m, err := decode(at, s.records[0].Value); m != nil || err != nil {
				return m, err
			}
		}
	}
	return &message{kind: kindRelease}, nil
}
