package debeziumcodec

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
)

const (
	dialectDebezium = "debezium"
	dialectFlink    = "flink"
	dialectArroyo   = "arroyo"
)

const defaultPlaceholder = "__debezium_unavailable_value"

// Options converts to and from the type of that name in package format/debezium,
// which explains the fields.
type Options struct {
	Dialect, TimeUnit, Decimals, Binary, Placeholder       string
	Metadata                                               []string
	TrustBefore, Keys, SchemaWrapper, Collapse, Tombstones bool
}

func (o Options) check() error {
	for _, c := range []struct {
		what, given string
		known       []string
	}{
		{"dialect", o.Dialect, []string{dialectDebezium, dialectFlink, dialectArroyo}},
		{"time unit", o.TimeUnit, []string{"s", "ms", "us", "ns", "column"}},
		{"spelling of decimals", o.Decimals, []string{"base64", "text"}},
		{"spelling of bytes", o.Binary, []string{"bytes", "base64", "base64-url-safe", "hex"}},
	} {
		if last := len(c.known) - 1; c.given != "" && !slices.Contains(c.known, c.given) {
			return errs.Newf(errs.Invalid, "unknown %s %q: use %s or %s", c.what, c.given, strings.Join(c.known[:last], ", "), c.known[last])
		}
	}
	return nil
}

// withDialect fills in what the dialect implies.
func (o Options) withDialect() Options {
	implied := map[string]Options{
		dialectDebezium: {TimeUnit: "column", Decimals: "base64", Binary: "base64"},
		dialectFlink:    {Decimals: "text", Binary: "base64"},
		dialectArroyo:   {TimeUnit: "ms", Decimals: "base64", Binary: "base64"},
	}[o.Dialect]
	o.TimeUnit, o.Decimals, o.Binary = cmp.Or(o.TimeUnit, implied.TimeUnit), cmp.Or(o.Decimals, implied.Decimals), cmp.Or(o.Binary, implied.Binary)
	return o
}

// placeholder returns the bytes that stand for an unchanged value.
func (o Options) placeholder() ([]byte, error) {
	digits, isHex := strings.CutPrefix(o.Placeholder, "hex:")
	switch {
	case o.Placeholder == "":
		return []byte(defaultPlaceholder), nil
	case !isHex:
		return []byte(o.Placeholder), nil
	}
	raw, err := hex.DecodeString(digits)
	if err != nil || len(raw) == 0 {
		return nil, errs.Newf(errs.Invalid, "the placeholder %q needs pairs of hex digits after hex:", o.Placeholder)
	}
	return raw, nil
}
