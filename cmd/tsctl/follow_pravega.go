package main

import (
	"context"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/pravega"
)

func init() { sinks["pravega"] = sendToPravega }

func sendToPravega(ctx context.Context, c *followCommand, table *tablestore.Table, url string, options []tablestore.StreamOption) error {
	codec, err := c.codec(table, url)
	if err != nil {
		return err
	}
	events, err := pravega.Send(ctx, table, url, cdc.SendOptions{Codec: codec, Consumer: c.consumer, Stream: options})
	if err != nil && (c.once || !interrupted(ctx, err)) {
		return err
	}
	c.note("sent %s", plural(events, "event"))
	return nil
}
