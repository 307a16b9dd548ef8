package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/pravega"
	"github.com/tablestore/tablestore/schema"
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
	s := &brokerSource{command: c}
	o := cdc.SourceOptions{Codec: codec, Once: c.once, Evolve: c.input.evolve, ExactKeys: c.input.exactKeys(), Writer: c.claim.options()}
	if c.input.rejects != "" {
		if s.rejects, err = appendRejects(c.input.rejects); err != nil {
			return nil, fmt.Errorf("--rejects: %w", err)
		}
		o.Reject, o.BeforeCommit = s.rejects.add, s.rejects.sync
	}
	stream, err := pravega.OpenSource(ctx, url, o)
	if err != nil {
		return nil, errors.Join(err, s.rejects.close())
	}
	s.topic, s.columns = stream, func() ([]schema.Field, error) { return stream.Infer(ctx) }
	return s, nil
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
