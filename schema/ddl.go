package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// ParseType reads a type in Flink SQL's spelling, such as DECIMAL(10, 2) NOT
// NULL or MAP<STRING, ROW<a INT>>.
func ParseType(text string) (Type, error) {
	p := ddlParser{sqltext.NewScanner(text)}
	t := p.dataType(0)
	if err := p.Finish(); err != nil {
		return Type{}, err
	}
	return t, t.validate(0)
}

// ParseColumns reads the column list of a CREATE TABLE: names, which may be in
// backticks or double quotes, each with a type and optionally a DEFAULT and a
// COMMENT. New numbers the fields.
func ParseColumns(text string) ([]Field, error) {
	p := ddlParser{sqltext.NewScanner(text)}
	fields := p.fields(0)
	if err := p.Finish(); err != nil {
		return nil, err
	}
	if err := validateFields(fields, 0); err != nil {
		return nil, err
	}
	return fields, nil
}

type ddlParser struct{ *sqltext.Scanner }

func (p ddlParser) fields(depth int) []Field {
	fields := []Field{p.field(depth)}
	for len(fields) <= limits.Columns && p.Accept(",") {
		fields = append(fields, p.field(depth))
	}
	if len(fields) > limits.Columns {
		p.Fail(invalid("more than the limit of %d columns", limits.Columns))
	}
	return fields
}

func (p ddlParser) field(depth int) Field {
	f := Field{Name: p.Take("a column name", sqltext.Word, sqltext.Name)}
	if strings.EqualFold(f.Name, "PRIMARY") && p.Accept("KEY") {
		p.Fail(invalid("give the primary key separately from the columns"))
	}
	f.Type = p.dataType(depth)
	for {
		switch {
		case p.Accept("DEFAULT"):
			f.Default = p.defaultLiteral()
			f.Type.NotNull = p.notNull() || f.Type.NotNull
		case p.Accept("COMMENT"), p.Token.Kind == sqltext.String:
			f.Description = p.Take("a comment in single quotes", sqltext.String)
		default:
			return f
		}
	}
}

func (p ddlParser) defaultLiteral() *string {
	switch {
	case p.Accept("NULL"):
		return nil
	case p.Accept("-"):
		return new("-" + p.Take("a number", sqltext.Number))
	case p.Is("TRUE"), p.Is("FALSE"):
		return new(strings.ToLower(p.Take("a boolean", sqltext.Word)))
	}
	text := p.Take("a constant", sqltext.String, sqltext.Number)
	if strings.HasPrefix(text, "'") {
		text = "'" + text + "'" // one pair of quotes is dropped on use
	}
	return &text
}

func (p ddlParser) notNull() bool {
	if p.Accept("NOT") {
		p.Expect("NULL")
		return true
	}
	p.Accept("NULL")
	return false
}

func (p ddlParser) dataType(depth int) Type {
	if depth > limits.NestingDepth {
		p.Fail(errTooDeep)
		return Type{}
	}
	t := p.bareType(depth)
	t.NotNull = p.notNull()
	for ; p.Is("ARRAY") || p.Is("MULTISET"); depth++ { // the suffix form: INT ARRAY
		if depth > limits.NestingDepth {
			p.Fail(errTooDeep)
		}
		t = Type{Kind: p.kind(), Elem: new(t), NotNull: p.notNull()}
	}
	return t
}

var kindAliases = map[string]Kind{
	"BOOL": Boolean, "INTEGER": Int, "REAL": Float, "DEC": Decimal, "NUMERIC": Decimal,
	"CHARACTER": Char, "DATETIME": Timestamp, "TIMESTAMPTZ": TimestampLTZ,
}

var unsupportedTypes = []string{"VARIANT", "BLOB", "VECTOR", "GEOMETRY", "GEOGRAPHY", "INTERVAL", "RAW"}

func (p ddlParser) kind() Kind {
	word := strings.ToUpper(p.Token.Text)
	kind, known := kindAliases[word]
	if i := slices.Index(kindNames[:], word); i >= 0 {
		kind, known = Kind(i), true
	}
	if slices.Contains(unsupportedTypes, word) {
		p.Fail(unsupported("the type %s is not supported", word))
	} else if !known {
		p.Unexpected("a type, such as BIGINT, STRING or DECIMAL(10, 2)")
	}
	p.Take("a type", sqltext.Word)
	return kind
}

func (p ddlParser) bareType(depth int) Type {
	switch {
	case p.Accept("STRING"), p.Accept("TEXT"):
		return Type{Kind: VarChar, Length: MaxLength}
	case p.Accept("BYTES"):
		return Type{Kind: VarBinary, Length: MaxLength}
	}
	t := Type{Kind: p.kind()}
	switch k := t.Kind; {
	case k == Double:
		p.Accept("PRECISION")
	case k == Decimal:
		t.Precision, t.Scale = p.decimalSize()
	case k.text(), k.binary():
		if k == Char && p.Accept("VARYING") {
			t.Kind = VarChar
		}
		if t.Length = p.size(1); t.Length == 0 {
			p.Fail(invalid("the length of %s must be at least 1", k))
		}
	case k == Time:
		t.Precision = p.size(0)
		p.zone(&t)
	case k.timestamp():
		t.Precision = p.size(6)
		p.zone(&t)
	case k.nested():
		p.contents(&t, depth+1)
	}
	return t
}

func (p ddlParser) contents(t *Type, depth int) {
	if t.Kind == Row && p.Accept("(") {
		t.Fields = p.fields(depth)
		p.Expect(")")
		return
	}
	p.Expect("<")
	if t.Kind == Map {
		t.Key = new(p.dataType(depth))
		p.Expect(",")
	}
	if t.Kind == Row {
		t.Fields = p.fields(depth)
	} else {
		t.Elem = new(p.dataType(depth))
	}
	p.Expect(">")
}

func (p ddlParser) zone(t *Type) {
	switch {
	case t.Kind != TimestampLTZ && p.Accept("WITHOUT"):
	case t.Kind == Timestamp && p.Accept("WITH"):
		if t.Kind = TimestampLTZ; !p.Accept("LOCAL") {
			p.Fail(unsupported("TIMESTAMP WITH TIME ZONE is not supported: use WITH LOCAL TIME ZONE"))
		}
	default:
		return
	}
	p.Expect("TIME")
	p.Expect("ZONE")
}

func (p ddlParser) size(absent int) int {
	if !p.Accept("(") {
		return absent
	}
	defer p.Expect(")")
	return p.integer()
}

func (p ddlParser) decimalSize() (precision, scale int) {
	if !p.Accept("(") {
		return 10, 0
	}
	defer p.Expect(")")
	if precision = p.integer(); p.Accept(",") {
		scale = p.integer()
	}
	return precision, scale
}

func (p ddlParser) integer() int {
	n, err := strconv.ParseInt(p.Token.Text, 10, 32)
	if err != nil {
		p.Unexpected(fmt.Sprintf("a whole number up to %d", MaxLength))
	}
	p.Take("a whole number", sqltext.Number)
	return int(n)
}
