package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/internal/errs"
)

// Send writes a table's changes to a topic, which it creates if need be, until
// ctx or the stream ends. It returns how many messages were delivered.
//
// Delivery is at least once. With transactional=true in the URL it is exactly
// once, and a sink that a newer one displaces fails with [tablestore.ErrFenced].
func Send(ctx context.Context, table *tablestore.Table, url string, options cdc.SendOptions) (messages int64, err error) {
	if options.Codec == nil {
		return 0, errs.Newf(errs.Invalid, "a Kafka sink needs a Codec")
	}
	t, err := parse(url, "transactional", "transaction_timeout", "id", "partitions", "replicas")
	if err != nil {
		return 0, err
	}
	settings, err := t.sinkSettings(table.Name(), options.Consumer)
	if err != nil {
		return 0, err
	}
	if err := t.connect(ctx); err != nil {
		return 0, t.named(err)
	}
	defer t.client.Close()
	p, err := t.newProducer(ctx, settings)
	if err != nil {
		return 0, t.named(err)
	}
	defer p.client.Close()
	sink := broker.Sink[*kgo.Record]{
		SendOptions: options, Timeout: t.timeout, Named: t.named,
		Record: p.record, Send: p.send, Settle: p.settle, Abort: p.abort,
	}
	if p.transactional() {
		sink.Claim = p.claim
	}
	return sink.Run(ctx, table)
}
