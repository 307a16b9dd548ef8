package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
)

func init() { sinks["postgres"], sinks["postgresql"] = sendToPostgres, sendToPostgres }

func sendToPostgres(ctx context.Context, c *followCommand, table *tablestore.Table, location string, options []tablestore.StreamOption) (err error) {
	switch {
	case c.consumer == "":
		return usagef("--to postgres:// needs --consumer, the name under which it resumes")
	case c.output != "" || c.changelog != "upsert" || !reflect.ValueOf(c.print.options.Debezium).IsZero() ||
		hasRecordFlags(c.print.options.Records) || c.registry != (registryFlags{}):
		return usagef("--output, its options, --registry and --changelog do not apply to --to postgres://")
	}
	s := postgresSink{SendOptions: postgres.SendOptions{Consumer: c.consumer, Stream: options, Logger: slog.New(slog.NewTextHandler(c.stderr, nil))}}
	if location, err = s.takeParameters(location); err != nil {
		return err
	}
	if c.rejects != "" {
		if s.rejects, err = appendRejects(c.rejects); err != nil {
			return fmt.Errorf("--rejects: %w", err)
		}
		defer func() { err = errors.Join(err, s.rejects.close()) }()
		s.Reject, s.BeforeCommit = s.rejects.add, s.rejects.sync
	}
	sent, err := postgres.Send(ctx, table, location, s.SendOptions)
	if err != nil && (c.once || !interrupted(ctx, err)) {
		return err
	}
	summary := "sent " + plural(sent.Changes, "change")
	if sent.Target != "" {
		summary += " to " + sent.Target
	}
	if sent.Rejected > 0 {
		summary += fmt.Sprintf("; %s rejected, see %s", plural(sent.Rejected, "row"), c.rejects)
	}
	c.note("%s", summary)
	return nil
}

type postgresSink struct {
	postgres.SendOptions
	rejects *rejectsFile
}

// takeParameters returns the URL without the sink's own parameters. The others
// are PostgreSQL's, which refuses those that it does not know.
func (s *postgresSink) takeParameters(location string) (string, error) {
	text := func(to *string) func(string) bool {
		return func(value string) bool { *to = value; return value != "" }
	}
	duration := func(to *time.Duration) func(string) bool {
		return func(value string) bool {
			d, err := time.ParseDuration(value)
			*to = d
			return err == nil && d > 0
		}
	}
	count := func(value string) bool {
		n, err := strconv.Atoi(value)
		s.BatchSize = n
		return err == nil && n > 0
	}
	choice := func(to *bool, word string) func(string) bool {
		return func(value string) bool { *to = value == word; return *to || value == "reject" }
	}
	parameters := map[string]struct {
		set   func(string) bool
		wants string
	}{
		"table":          {text(&s.Target), "NAME or SCHEMA.NAME"},
		"batch_size":     {count, "a positive number"},
		"batch_interval": {duration(&s.BatchInterval), "a duration such as 100ms"},
		"retry_for":      {duration(&s.RetryFor), "a duration such as 10m"},
		"bad_text":       {choice(&s.ReplaceBadText, "replace"), "reject or replace"},
		"nanoseconds":    {choice(&s.TruncateNanoseconds, "truncate"), "reject or truncate"},
	}
	location, query, _ := strings.Cut(location, "?")
	if strings.Contains(query, "@") { // then the ? may be a password's
		return "", usagef("--to: the URL is malformed: write %%3F for ? before the host, and %%40 for @ after it")
	}
	separator := "?"
	for pair := range strings.SplitSeq(query, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		if name == "rejects" {
			return "", usagef("--to: rejects is no parameter; give --rejects FILE")
		}
		if parameter, ours := parameters[name]; ours {
			if value, err := url.PathUnescape(escaped); err != nil || !parameter.set(value) {
				return "", usagef("--to: the parameter %s needs %s", name, parameter.wants)
			}
		} else if pair != "" {
			location, separator = location+separator+pair, "&"
		}
	}
	return location, nil
}
