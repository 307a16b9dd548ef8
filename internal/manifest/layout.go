package manifest

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// layout is what a schema says about keys, partitions and directories.
type layout struct {
	schema                                *schema.Schema
	columnTypes, keyTypes, partitionTypes []arrow.DataType
}

// place is a partition, shared by the files that lie in it.
type place struct {
	key    string // as we encode the values
	stored string // as the file's writer did: pypaimon spells some nulls differently
	types  []arrow.DataType
	values []value.Value
	dir    string // empty, or ending in a slash
}

func newLayout(sch *schema.Schema) *layout {
	l := &layout{schema: sch}
	for _, f := range sch.Arrow().Fields() {
		l.columnTypes = append(l.columnTypes, f.Type)
	}
	for _, c := range schemaops.Indexes(sch, sch.Key()) {
		l.keyTypes = append(l.keyTypes, l.columnTypes[c])
	}
	for _, c := range schemaops.Indexes(sch, sch.PartitionBy) {
		l.partitionTypes = append(l.partitionTypes, l.columnTypes[c])
	}
	return l
}

// BucketDir returns the directory of a bucket, relative to the table.
func (s *Store) BucketDir(sch *schema.Schema, partition string, bucket int) (string, error) {
	p, err := newLayout(sch).place(partition)
	if err != nil {
		return "", err
	}
	return p.bucketDir(bucket), nil
}

func (p *place) bucketDir(bucket int) string { return p.dir + "bucket-" + strconv.Itoa(bucket) }

// dataRoot is the directory that holds the partitions: empty, or ending in a slash.
func (l *layout) dataRoot() (string, error) {
	root := l.schema.Options["data-file.path-directory"]
	if root == "" {
		return "", nil
	}
	if root = path.Clean(root); !fs.ValidPath(root) || root == "." {
		return "", unsupported("data-file.path-directory %q is not a directory inside the table", root)
	}
	return root + "/", nil
}

// place decodes a partition. Manifests hold no paths, so its directory has to
// match the one that Java derives, byte for byte.
func (l *layout) place(stored string) (*place, error) {
	values, err := binrow.Decode([]byte(stored), l.partitionTypes)
	if err != nil {
		return nil, fmt.Errorf("partition: %w", err)
	}
	p := &place{key: string(binrow.Encode(nil, l.partitionTypes, values)), stored: stored, types: l.partitionTypes, values: values}
	if p.dir, err = l.dataRoot(); err != nil {
		return nil, err
	}
	legacy := !strings.EqualFold(l.schema.Options["partition.legacy-name"], "false")
	for i, name := range l.schema.PartitionBy {
		text, err := partitionText(l.schema.Fields[l.schema.Index(name)].Type, values[i], legacy)
		if err != nil {
			return nil, fmt.Errorf("partition column %s: %w", name, err)
		}
		if strings.TrimFunc(text, isJavaSpace) == "" {
			text = cmp.Or(l.schema.Options["partition.default-name"], "__DEFAULT_PARTITION__")
		}
		p.dir += escapePath(name) + "=" + escapePath(text) + "/"
	}
	return p, nil
}

func partitionText(t schema.Type, v value.Value, legacy bool) (string, error) {
	if !v.Valid {
		return "", nil
	}
	switch t.Kind {
	case schema.Char, schema.VarChar:
		return v.Bytes, nil
	case schema.Boolean:
		return strconv.FormatBool(v.Int != 0), nil
	case schema.TinyInt, schema.SmallInt, schema.Int, schema.BigInt:
		return strconv.FormatInt(v.Int, 10), nil
	case schema.Decimal:
		return string(value.AppendText(nil, t.Arrow(), v)), nil
	case schema.Date, schema.Time:
		if legacy {
			return strconv.FormatInt(v.Int, 10), nil
		}
		if t.Kind == schema.Date {
			return time.Unix(v.Int*24*60*60, 0).UTC().Format(time.DateOnly), nil
		}
		return timeText(time.UnixMilli(v.Int).UTC(), t.Precision), nil
	case schema.Timestamp, schema.TimestampLTZ:
		at := arrow.Timestamp(v.Int).ToTime(t.Arrow().(*arrow.TimestampType).Unit)
		if legacy {
			return legacyTimestampText(at), nil
		}
		return at.Format(time.DateTime) + fraction(at, t.Precision), nil
	}
	return "", unsupported("type %s cannot name a directory", t)
}

func timeText(at time.Time, precision int) string {
	if precision == 0 {
		return at.Format(time.TimeOnly)
	}
	digits := fraction(at, 1)
	return at.Format(time.TimeOnly) + digits[:min(len(digits), 1+precision)]
}

func legacyTimestampText(at time.Time) string {
	text := at.Format("2006-01-02T15:04")
	if at.Year() > 9999 {
		text = "+" + text
	}
	if at.Second() == 0 && at.Nanosecond() == 0 {
		return text
	}
	digits := max(len(fraction(at, 0))-1, 0)
	return text + at.Format(":05") + fraction(at, (digits+2)/3*3)
}

// fraction returns the dot and digits of at's part of a second, without the
// trailing zeros beyond minDigits.
func fraction(at time.Time, minDigits int) string {
	text := fmt.Sprintf(".%09d", at.Nanosecond())
	return strings.TrimSuffix(text[:max(len(strings.TrimRight(text, "0")), 1+minDigits)], ".")
}

// isJavaSpace is Character.isWhitespace, which leaves out the no-break spaces.
func isJavaSpace(r rune) bool {
	return r >= 0x1c && r <= 0x1f || unicode.IsSpace(r) && !strings.ContainsRune("\u0085\u00a0\u2007\u202f", r)
}

func escapePath(text string) string {
	out := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if c < 0x20 || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{}[]^`, c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// isBaseName reports whether name stays inside the directory that it is joined to.
func isBaseName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\\\x00")
}

const maxNameBytes = 200

// checkName vets the name of a tag or consumer, which becomes part of a file name.
func checkName(kind, name string) error {
	unfit := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	if !isBaseName(name) || len(name) > maxNameBytes || strings.TrimSpace(name) != name || strings.ContainsFunc(name, unfit) {
		return errs.Newf(errs.Invalid, "%s name %q: use 1 to %d bytes of text without slashes, control characters or outer spaces", kind, name, maxNameBytes)
	}
	return nil
}
