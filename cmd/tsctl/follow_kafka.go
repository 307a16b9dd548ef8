package main

import (
	"context"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/kafka"
)

func init() { sinks["kafka"] = sendToKafka }

func sendToKafka(ctx context.Context, c *followCommand, table *tablestore.Table, url string, options []tablestore.StreamOption) error {
	codec, err := c.codec(table, url)
	if err != nil {
		return err
	}
	messages, err := kafka.Send(ctx, table, url, cdc.SendOptions{Codec: codec, Consumer: c.consumer, Stream: options})
	if err != nil && (c.once || !interrupted(ctx, err)) {
		return err
	}
	c.note("sent %s", plural(messages, "message"))
	return nil
}
