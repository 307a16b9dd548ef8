package pravega

import (
	"cmp"
	"context"
	"strconv"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/internal/errs"
)

const mostSegments = 1024

// Send writes a table's changes to a stream, which it creates if need be, until
// ctx or the changes end. It returns how many events were delivered. A
// message's key only routes its event, so a tombstone is an error.
//
// Delivery is at least once. With transactional=true in the URL it is exactly
// once, and a sink that a newer one displaces fails with [tablestore.ErrFenced].
func Send(ctx context.Context, table *tablestore.Table, url string, options cdc.SendOptions) (messages int64, err error) {
	if options.Codec == nil {
		return 0, errs.Newf(errs.Invalid, "a Pravega sink needs a Codec")
	}
	s, err := parse(url, "transactional", "id", "segments")
	if err != nil {
		return 0, err
	}
	segments, err := strconv.ParseInt(cmp.Or(s.parameters.Get("segments"), "1"), 10, 64)
	if err != nil || segments < 1 || segments > mostSegments {
		return 0, badURL("segments must be a number from 1 to %d", mostSegments)
	}
	id, err := s.sinkID(table.Name(), options.Consumer)
	if err != nil {
		return 0, err
	}
	exists, err := s.connect(ctx)
	if err != nil {
		return 0, s.named(err)
	}
	defer s.close()
	// Creating also completes a stream whose creator was cut short.
	if _, unready := s.callOnce(ctx, "getCurrentSegments", s.info()); !exists || unready != nil {
		if err := s.create(ctx, segments, 0); err != nil {
			return 0, s.named(err)
		}
	}
	ranges, err := s.current(ctx)
	if err != nil {
		return 0, s.named(err)
	}
	sink := broker.Sink[event]{SendOptions: options, Timeout: s.timeout, Named: s.named, Record: newEvent}
	if id == "" {
		w := &writer{stream: s}
		w.use(ranges)
		sink.Send, sink.Abort = w.send, func(context.Context) { w.close() }
		sink.Settle = func(ctx context.Context, _ tablestore.Position) error { return w.flush(ctx) }
		return sink.Run(ctx, table)
	}
	t := &transactions{stream: s}
	if t.journal, err = s.openJournal(ctx, id); err != nil {
		return 0, s.named(err)
	}
	defer t.journal.segment.close()
	sink.Claim, sink.Send, sink.Settle, sink.Abort = t.claim, t.send, t.settle, t.abort
	return sink.Run(ctx, table)
}

// sinkID returns the name of a transactional sink, or "" in plain mode.
func (s *stream) sinkID(table, consumer string) (string, error) {
	switch mode := cmp.Or(s.parameters.Get("transactional"), "false"); {
	case mode == "false" && s.parameters.Has("id"):
		return "", badURL("id needs transactional=true")
	case mode == "false":
		return "", nil
	case mode != "true":
		return "", badURL("transactional must be true or false")
	case consumer == "":
		return "", errs.Newf(errs.Invalid, "a transactional sink needs a consumer's name")
	}
	return cmp.Or(s.parameters.Get("id"), table+":"+consumer), nil
}
