package main

import (
	"context"
	"strings"

	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/pravega"
)

func init() { sources["pravega"] = openPravega }

func openPravega(ctx context.Context, c *writeCommand, url string) (source, error) {
	pointer, err := takeEventPointer(&c.input.options.Debezium.Metadata)
	if err != nil {
		return nil, err
	}
	codec, err := c.codec(url)
	if err != nil {
		return nil, err
	}
	if pointer != "" {
		codec = pravega.PointerCodec(codec, pointer)
	}
	return openBroker(ctx, c, codec, func(o cdc.SourceOptions) (brokerTopic, error) { return pravega.OpenSource(ctx, url, o) })
}

// takeEventPointer removes [COLUMN=]event_pointer from --metadata, and returns its column.
func takeEventPointer(metadata *[]string) (pointer string, err error) {
	var others []string
	for _, request := range trimmed(*metadata) {
		column, name, renamed := strings.Cut(request, "=")
		switch {
		case request != "event_pointer" && (!renamed || name != "event_pointer"):
			others = append(others, request)
		case pointer != "" || column == "":
			return "", usagef("--metadata takes event_pointer once, alone or as COLUMN=event_pointer")
		default:
			pointer = column
		}
	}
	*metadata = others
	return pointer, nil
}
