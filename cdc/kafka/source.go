package kafka

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Source reads one topic. It is not safe for concurrent use.
type Source struct {
	topic   *topic
	options cdc.SourceOptions
	start   position // for a table that has not read the topic before
}

// OpenSource connects to a topic, which must exist.
func OpenSource(ctx context.Context, url string, options cdc.SourceOptions) (*Source, error) {
	if options.Codec == nil {
		return nil, errs.Newf(errs.Invalid, "a Kafka source needs a Codec")
	}
	t, err := parse(url, "start", "source")
	if err != nil {
		return nil, err
	}
	list, err := parseStart(t.url.Params["start"])
	if err != nil {
		return nil, err
	}
	if err := t.connect(ctx); err != nil {
		return nil, t.named(err)
	}
	s := &Source{topic: t, options: options}
	if err := s.findStart(ctx, list); err != nil {
		t.client.Close()
		return nil, t.named(err)
	}
	return s, nil
}

func parseStart(start string) (listing, error) {
	switch start {
	case "", "earliest":
		return earliest, nil
	case "latest":
		return decided, nil
	}
	at, err := time.Parse(time.RFC3339, start)
	if err != nil {
		return nil, badParameter("start", "earliest, latest or a time such as 2024-03-01T10:00:00Z")
	}
	return func(admin *kadm.Client, ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return admin.ListOffsetsAfterMilli(ctx, max(0, at.UnixMilli()), topics...)
	}, nil
}

func (s *Source) findStart(ctx context.Context, list listing) error {
	l, err := s.topic.describe(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return errs.Newf(errs.NotFound, "the topic does not exist")
	} else if err != nil {
		return err
	}
	s.start.topicID = l.id
	s.start.next, err = s.topic.offsets(ctx, list, len(l.leaders))
	return err
}

// Close ends the connection.
func (s *Source) Close() error {
	s.topic.client.Close()
	return nil
}

// Infer returns columns that hold the first messages. Without Once, it waits
// for a message if there is none.
func (s *Source) Infer(ctx context.Context) ([]schema.Field, error) {
	return s.source().Infer(ctx)
}

// Load applies the messages that the table has not had yet, and returns how
// many it has committed, rejected ones too. It owns the table's log, and runs
// until ctx ends or, with Once, it has caught up. Offsets that the topic no
// longer holds are a [tablestore.ErrExpired].
func (s *Source) Load(ctx context.Context, table *tablestore.Table) (messages int64, err error) {
	return s.source().Load(ctx, table)
}

func (s *Source) source() broker.Source {
	t := s.topic
	return broker.Source{
		SourceOptions: s.options, Name: t.name, Key: "kafka:" + cmp.Or(t.url.Params["source"], t.name), Named: t.named, Open: s.open,
	}
}

func (s *Source) open(ctx context.Context, stored string) (_ broker.Reader, err error) {
	from := s.start
	if stored != "" {
		if from, err = parsePosition(stored); err != nil {
			return nil, err
		}
	}
	return s.topic.newReader(ctx, from, s.options.Once)
}
