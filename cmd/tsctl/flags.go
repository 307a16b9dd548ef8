package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// character is the value of a flag such as --delimiter.
type character rune

func (d *character) Type() string { return "character" }

func (d *character) String() string {
	if *d == 0 {
		return ""
	}
	return string(*d)
}

func (d *character) Set(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	r, size := utf8.DecodeRuneInString(text)
	if size != len(text) || r == utf8.RuneError || strings.ContainsRune("\"\r\n", r) {
		return errors.New("give one character other than a quote or a line break")
	}
	*d = character(r)
	return nil
}

// bucketCount is the value of --buckets, which is 0 only if that is not given.
type bucketCount int

func (n *bucketCount) Type() string   { return "number" }
func (n *bucketCount) String() string { return strconv.Itoa(int(*n)) }

func (n *bucketCount) Set(text string) error {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return errors.New("give a whole number of at least 1")
	}
	*n = bucketCount(count)
	return nil
}

// readFlags choose the rows and columns that a command reads.
type readFlags struct {
	columns []string
	where   []string
}

func (f *readFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.columns, "columns", nil, "print only these `columns`, in this order")
	cmd.Flags().StringArrayVar(&f.where, "where", nil, "keep the rows for which a SQL `condition` is true")
}

func (f *readFlags) options() []tablestore.ReadOption {
	var options []tablestore.ReadOption
	if len(f.columns) > 0 {
		options = append(options, tablestore.Columns(trimmed(f.columns)...))
	}
	for _, condition := range f.where {
		options = append(options, tablestore.Where(condition))
	}
	return options
}

// writerFlags say how a command claims a table's log.
type writerFlags struct {
	name     string
	takeover bool
}

func (f *writerFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.takeover, "takeover", false, "displace another streaming writer that has not closed")
	cmd.Flags().StringVar(&f.name, "writer-name", "", "stream under this `name`, which may restart on any host without --takeover")
}

func (f *writerFlags) options() []tablestore.WriterOption {
	options := []tablestore.WriterOption{tablestore.WriterName(f.name)}
	if f.takeover {
		options = append(options, tablestore.Takeover())
	}
	return options
}

// trimmed allows spaces after the commas of a list of names.
func trimmed(names []string) []string {
	var result []string
	for _, name := range names {
		result = append(result, strings.TrimSpace(name))
	}
	return result
}

// pair is one NAME=VALUE of the command line.
type pair struct{ name, value string }

// parsePairs refuses a name that comes twice. what names the flag in errors.
func parsePairs(what string, texts []string) ([]pair, error) {
	var pairs []pair
	for _, text := range texts {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return nil, usagef("%s %q is not NAME=VALUE", what, text)
		}
		if slices.ContainsFunc(pairs, func(p pair) bool { return p.name == name }) {
			return nil, usagef("%s %q is given twice", what, name)
		}
		pairs = append(pairs, pair{name, value})
	}
	return pairs, nil
}

// parsePartition reads the values of --partition.
func parsePartition(s *schema.Schema, texts []string) ([]pair, error) {
	pairs, err := parsePairs("--partition", texts)
	if err != nil {
		return nil, err
	}
	for _, p := range pairs {
		if len(s.PartitionBy) == 0 {
			return nil, usagef("--partition %s: the table has no partitions", p.name)
		}
		if !slices.Contains(s.PartitionBy, p.name) {
			return nil, usagef("--partition %s: the table is partitioned by %s", p.name, strings.Join(s.PartitionBy, ", "))
		}
	}
	return pairs, nil
}

// allEqual spells the condition that each named column has its value.
func allEqual(pairs []pair) string {
	terms := make([]string, len(pairs))
	for i, p := range pairs {
		terms[i] = sqlName(p.name) + " = " + sqlText(p.value)
	}
	return strings.Join(terms, " AND ")
}

func sqlName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// parseTime reads RFC 3339, which is UTC unless it has an offset, or a duration
// before now.
func parseTime(text string, now time.Time) (time.Time, error) {
	span := strings.TrimSuffix(text, " ago")
	if ago, err := time.ParseDuration(span); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(span, "d"), 10, 16); err == nil && strings.HasSuffix(span, "d") {
		return now.Add(-time.Duration(days) * 24 * time.Hour), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usagef("%q is neither a time, such as 2024-03-01T10:00:00Z, nor a duration ago, such as 90m", text)
}
