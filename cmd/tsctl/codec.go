package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/registry"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/schema"
)

// addRecordFlags adds the flags that name a schema in a file.
func addRecordFlags(cmd *cobra.Command, r *auto.Records, reading bool) {
	flags := cmd.Flags()
	flags.StringVar(&r.IDL, "idl", "", "the records' schema: a .avsc, .proto or .thrift `file`, a descriptor set, or a JSON Schema to read by")
	flags.StringVar(&r.Message, "message", "", "the `name` of the Protobuf message or Thrift struct, if --idl has several")
	flags.StringArrayVar(&r.ImportPaths, "import-path", nil, "Protobuf, Thrift: a `directory` that holds imported files; may be repeated")
	flags.StringVar(&r.Protocol, "protocol", "", "Thrift: the `protocol`, binary or compact (default binary)")
	completeFlag(cmd, "protocol", "binary", "compact")
	if reading {
		flags.StringSliceVar(&r.Fields, "fields", nil, "Avro, Protobuf, Thrift: make columns of only these `fields`, such as id,user.name")
	}
}

func hasRecordFlags(r auto.Records) bool {
	return r.IDL != "" || r.Message != "" || r.ImportPaths != nil || r.Protocol != ""
}

// registryFlags name a schema in a registry.
type registryFlags struct{ url, subject string }

func (f *registryFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "registry", "", "the schema registry's `URL`: http(s)://HOST, or pravega+http(s)://HOST/NAMESPACE")
	cmd.Flags().StringVar(&f.subject, "subject", "", "the registry's subject or group, if its `name` is not the topic's")
}

func (f registryFlags) open(o auto.Options) (*registry.Client, error) {
	switch {
	case f.url == "":
		return nil, usagef("--subject needs --registry")
	case hasRecordFlags(o.Records):
		return nil, usagef("--idl and its flags do not apply with --registry, which has the schemas")
	}
	client, err := registry.Open(f.url)
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}

// table returns the columns and the key of a subject's latest schemas.
func (f registryFlags) table(ctx context.Context, o auto.Options) (columns []schema.Field, key []string, err error) {
	client, err := f.open(o)
	if err != nil {
		return nil, nil, err
	}
	if f.subject == "" {
		return nil, nil, usagef("--registry needs --subject, to name the schema")
	}
	table, err := client.Table(ctx, registry.Options{Format: o.Format, Subject: f.subject, Debezium: o.Debezium})
	columns, err = o.Records.Keep(table.Columns, err)
	return columns, table.PrimaryKey, err
}

// codec returns the format of the messages at a broker's URL. For a sink,
// source gives the table's schema.
func (f registryFlags) codec(url string, o auto.Options, source func() *schema.Schema) (format.Codec, error) {
	if f == (registryFlags{}) {
		o.Source = source
		codec, err := auto.Codec(cmp.Or(o.Format, o.Records.Format(), "jsonl"), o)
		if err != nil {
			return nil, usageError{err}
		}
		return codec, nil
	}
	client, err := f.open(o)
	if err != nil {
		return nil, err
	}
	if err := o.Check(cmp.Or(o.Format, "a registry's format")); err != nil {
		return nil, usageError{err}
	}
	path, _, _ := strings.Cut(url, "?")
	topic := path[strings.LastIndex(path, "/")+1:]
	codec, err := client.Codec(registry.Options{Format: o.Format, Topic: topic, Subject: f.subject, Source: source, Debezium: o.Debezium})
	if err != nil {
		return nil, usageError{err}
	}
	return o.Records.Narrow(codec), nil
}

// codec returns the format in which write reads the messages of a broker's URL.
func (c *writeCommand) codec(url string) (format.Codec, error) {
	return c.registry.codec(url, c.input.tidied(), nil)
}

// codec returns the format in which follow writes messages to a broker's URL.
func (c *followCommand) codec(table *tablestore.Table, url string) (format.Codec, error) {
	if c.print.options.Records.Format() == "jsonl" {
		return nil, usagef("--idl %s does not apply to output: JSON is written without a schema", c.print.options.Records.IDL)
	}
	o := c.print.options
	return c.registry.codec(url, auto.Options{Format: c.output, Debezium: o.Debezium, Records: o.Records}, table.Schema)
}
