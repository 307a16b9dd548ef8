package kafka

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// producer is an identity under which the broker drops repeated batches, and
// refuses those of an older epoch than it has seen.
type producer struct {
	id       int64
	epoch    int16
	sequence int32
}

// anonymous fences nobody, and nobody fences it.
func anonymous() *producer { return &producer{-1, -1, -1} }

// newProducer takes the next epoch of the transactional id, which is the
// topic's name. No transaction is ever begun.
func (p *partition) newProducer(ctx context.Context) (by *producer, err error) {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &p.topic, 10_000
	err = p.do(ctx, func(*route) error {
		response, err := request.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if response.ErrorCode == kerr.ConcurrentTransactions.Code {
			return kerr.CoordinatorLoadInProgress // as that, it is retried
		}
		by = &producer{id: response.ProducerID, epoch: response.ProducerEpoch}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return by, err
}

// batch wraps one value as a Kafka record batch.
func (by *producer) batch(value []byte) []byte {
	const lengthEnd, crcEnd = 12, 21
	// The record's length, then no attributes, no deltas and a null key.
	size := binary.AppendVarint(nil, int64(len(value)))
	record := binary.AppendVarint(nil, int64(4+len(size)+len(value)+1))
	record = append(append(record, 0, 0, 0, 1), size...)
	now := time.Now().UnixMilli()
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: by.id, ProducerEpoch: by.epoch, FirstSequence: by.sequence, NumRecords: 1, Records: record,
	}
	p := header.AppendTo(make([]byte, 0, batchOverhead+len(value)))
	p = append(append(p, value...), 0) // no headers
	binary.BigEndian.PutUint32(p[lengthEnd-4:], uint32(len(p)-lengthEnd))
	binary.BigEndian.PutUint32(p[crcEnd-4:], crc32.Checksum(p[crcEnd:], castagnoli))
	return p
}

// batchOverhead bounds what batch adds to a value.
const batchOverhead = 128

// produce returns the offset of value once all in-sync replicas have it.
func (p *partition) produce(ctx context.Context, by *producer, value []byte) (offset int64, err error) {
	batch := by.batch(value)
	err = p.do(ctx, func(r *route) error {
		request := kmsg.NewPtrProduceRequest()
		request.Acks, request.TimeoutMillis = -1, 10_000
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: p.topic, TopicID: r.topicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}}
		response, err := request.RequestWith(ctx, r.leader)
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		answer := response.Topics[0].Partitions[0]
		offset = answer.BaseOffset
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	if err == nil && by.id >= 0 {
		by.sequence = (by.sequence + 1) & math.MaxInt32
	}
	return offset, err
}
