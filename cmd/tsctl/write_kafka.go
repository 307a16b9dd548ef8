package main

import (
	"context"

	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/kafka"
)

func init() { sources["kafka"] = openKafka }

func openKafka(ctx context.Context, c *writeCommand, url string) (source, error) {
	codec, err := c.codec(url)
	if err != nil {
		return nil, err
	}
	return openBroker(ctx, c, codec, func(o cdc.SourceOptions) (brokerTopic, error) { return kafka.OpenSource(ctx, url, o) })
}
