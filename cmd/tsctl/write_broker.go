package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

type brokerTopic interface {
	Infer(context.Context) ([]schema.Field, error)
	Load(context.Context, *tablestore.Table) (messages int64, err error)
	Close() error
}

// brokerSource is write's source for a Kafka topic or a Pravega stream.
type brokerSource struct {
	command *writeCommand
	topic   brokerTopic
	rejects *rejectsFile // nil without --rejects
	columns func() ([]schema.Field, error)
}

func openBroker(ctx context.Context, c *writeCommand, codec format.Codec, open func(cdc.SourceOptions) (brokerTopic, error)) (_ source, err error) {
	s := &brokerSource{command: c}
	o := cdc.SourceOptions{Codec: codec, Once: c.once, Evolve: c.input.evolve, ExactKeys: c.input.exactKeys(), Writer: c.claim.options()}
	if c.input.rejects != "" {
		if s.rejects, err = appendRejects(c.input.rejects); err != nil {
			return nil, fmt.Errorf("--rejects: %w", err)
		}
		o.Reject, o.BeforeCommit = s.rejects.add, s.rejects.sync
	}
	if s.topic, err = open(o); err != nil {
		return nil, errors.Join(err, s.rejects.close())
	}
	s.columns = func() ([]schema.Field, error) { return s.topic.Infer(ctx) }
	return s, nil
}

func (s *brokerSource) infer() ([]schema.Field, error) { return s.columns() }

func (s *brokerSource) load(ctx context.Context, table *tablestore.Table) error {
	messages, err := s.topic.Load(ctx, table)
	if err != nil && (s.command.once || !interrupted(ctx, err)) {
		return err
	}
	rejected := ""
	if s.rejects != nil && s.rejects.count > 0 {
		rejected = fmt.Sprintf("; %d rejected, see %s", s.rejects.count, s.rejects.path)
	}
	s.command.note("read %s into %s%s", plural(messages, "message"), table.Name(), rejected)
	return nil
}

func (s *brokerSource) Close() error { return errors.Join(s.topic.Close(), s.rejects.close()) }
