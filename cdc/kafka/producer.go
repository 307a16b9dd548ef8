package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	// recordOverhead bounds what a batch of one adds to a key and value.
	recordOverhead = 128
	// A topic's max.message.bytes is taken as Kafka's default if it cannot be
	// read, and is followed only as far as a broker's default request size.
	defaultMessageBytes = 1_048_588
	mostMessageBytes    = 96 << 20
)

// sinkSettings are the parameters of a sink's URL.
type sinkSettings struct {
	partitions, replicas int // -1 is the brokers' default
	// id names the transactions, and the group that keeps their position. It is
	// empty in plain mode.
	id                 string
	transactionTimeout time.Duration
}

func (t *topic) sinkSettings(table, consumer string) (s sinkSettings, err error) {
	params := t.url.Params
	if s.partitions, err = t.count("partitions"); err != nil {
		return s, err
	}
	if s.replicas, err = t.count("replicas"); err != nil {
		return s, err
	}
	switch mode := cmp.Or(params["transactional"], "false"); {
	case mode == "false" && params["id"]+params["transaction_timeout"] != "":
		return s, errs.Newf(errs.Invalid, "Kafka URL: id and transaction_timeout need transactional=true")
	case mode == "false":
		return s, nil
	case mode != "true":
		return s, badParameter("transactional", "true or false")
	case consumer == "":
		return s, errs.Newf(errs.Invalid, "a transactional sink needs a consumer's name")
	}
	s.id = cmp.Or(params["id"], "tablestore:"+table+":"+consumer+":"+t.name)
	s.transactionTimeout, err = t.duration("transaction_timeout", 15*time.Minute) // the most that brokers allow by default
	return s, err
}

func (t *topic) count(parameter string) (int, error) {
	text, given := t.url.Params[parameter]
	if !given {
		return -1, nil
	}
	n, err := strconv.ParseInt(text, 10, 16)
	if err != nil || n < 1 {
		return 0, badParameter(parameter, "a number from 1 to 32767")
	}
	return int(n), nil
}

// producer writes to one topic. After an error it is good only for abort.
type producer struct {
	sinkSettings
	topic        *topic
	client       *kgo.Client
	messageBytes int

	failure atomic.Pointer[error] // of the first message that was refused
	began   time.Time             // of the open transaction; zero if there is none
}

func (t *topic) newProducer(ctx context.Context, s sinkSettings) (p *producer, err error) {
	if err := t.create(ctx, s); err != nil {
		return nil, err
	}
	p = &producer{sinkSettings: s, topic: t, messageBytes: t.messageBytes(ctx)}
	// By default the client is idempotent, waits for all replicas and hashes keys as Java's does.
	options := t.url.Options(
		kgo.DefaultProduceTopic(t.name), kgo.ProducerBatchMaxBytes(int32(p.messageBytes)),
		kgo.MaxBufferedRecords(1<<16), kgo.MaxBufferedBytes(max(broker.QueueBytes, p.messageBytes)),
		kgo.StopProducerOnDataLossDetected(), kgo.MetadataMinAge(checkEvery/4),
	)
	if p.transactional() {
		options = append(options, p.transactionOptions()...)
	}
	p.client, err = kgo.NewClient(options...)
	return p, err
}

// create makes the topic unless it exists.
func (t *topic) create(ctx context.Context, s sinkSettings) error {
	if _, err := t.describe(ctx); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	created, err := kadm.NewClient(t.client).CreateTopic(ctx, int32(s.partitions), int16(s.replicas), nil, t.name)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("cannot create the topic: %w %s", err, created.ErrMessage)
	}
	return t.retry(ctx, func(ctx context.Context) error {
		_, err := t.describe(ctx)
		return err
	})
}

// messageBytes returns the topic's limit. Not all who may write may ask for it.
func (t *topic) messageBytes(ctx context.Context) int {
	described, _ := kadm.NewClient(t.client).DescribeTopicConfigs(ctx, t.name)
	for _, resource := range described {
		for _, config := range resource.Configs {
			if n, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "max.message.bytes" {
				return min(max(n, 1<<10), mostMessageBytes)
			}
		}
	}
	return defaultMessageBytes
}

// record refuses a message that is too large, before any later one is sent.
func (p *producer) record(m format.Message) (record *kgo.Record, size int, err error) {
	record, size = &kgo.Record{Key: m.Key, Value: m.Value}, len(m.Key)+len(m.Value)+recordOverhead
	for _, header := range m.Headers {
		record.Headers, size = append(record.Headers, kgo.RecordHeader(header)), size+len(header.Key)+len(header.Value)+10
	}
	if size > p.messageBytes {
		return nil, 0, errs.Newf(errs.Invalid, "the message with key %.200s takes %d bytes and the topic allows %d; raise its max.message.bytes, or leave columns out",
			m.Key, size, p.messageBytes)
	}
	return record, size, nil
}

// send hands records to the client, and waits only if its buffer is full.
func (p *producer) send(ctx context.Context, records []*kgo.Record) error {
	if len(records) > 0 && p.transactional() && p.began.IsZero() {
		if err := p.client.BeginTransaction(); err != nil {
			return p.explain(err)
		}
		p.began = time.Now()
	}
	answered := p.answered
	for _, record := range records {
		if failure := p.failure.Load(); failure != nil {
			return p.explain(*failure)
		}
		p.client.Produce(ctx, record, answered)
	}
	return nil
}

func (p *producer) answered(record *kgo.Record, err error) {
	if err != nil && p.failure.Load() == nil {
		p.failure.CompareAndSwap(nil, new(fmt.Errorf("the message with key %.200s: %w", record.Key, err)))
	}
}

// settle returns once all that was sent is stored for good.
func (p *producer) settle(ctx context.Context, position tablestore.Position) error {
	if err := p.client.Flush(ctx); err != nil {
		return err
	}
	if failure := p.failure.Load(); failure != nil {
		return p.explain(*failure)
	}
	if p.began.IsZero() {
		return nil
	}
	return p.explain(p.commit(ctx, position))
}
