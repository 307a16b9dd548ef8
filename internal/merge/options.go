package merge

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

const (
	engineOption          = "merge-engine"
	sequenceOption        = "sequence.field"
	sortOrderOption       = "sequence.field.sort-order"
	ignoreBeforeOption    = "ignore-update-before"
	defaultFunctionOption = "fields.default-aggregate-function"
	removeOnGroupOption   = "partial-update.remove-record-on-sequence-group"

	// Options of the form fields.<column>.<suffix>.
	functionSuffix      = "aggregate-function"
	ignoreRetractSuffix = "ignore-retract"
	delimiterSuffix     = "list-agg-delimiter"
	distinctSuffix      = "distinct"
	groupSuffix         = "sequence-group"
)

var (
	// The first that is set counts; the others are older spellings.
	ignoreDeleteOptions = []string{"ignore-delete", "first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete"}
	// A merged row cannot record that a delete came before it, so older values would return.
	removeOnDeleteOptions = []string{"partial-update.remove-record-on-delete", "aggregation.remove-record-on-delete"}

	tableOptions = slices.Concat(ignoreDeleteOptions, removeOnDeleteOptions,
		[]string{engineOption, sequenceOption, sortOrderOption, ignoreBeforeOption, defaultFunctionOption, removeOnGroupOption})
	fieldSuffixes = []string{functionSuffix, ignoreRetractSuffix, delimiterSuffix, distinctSuffix, groupSuffix}
)

// Knows reports whether New takes responsibility for an option, by obeying or refusing it.
func Knows(option string) bool {
	_, _, ok := cutFieldOption(option)
	return ok || slices.Contains(tableOptions, option)
}

// Options lists what [Knows] accepts, with COLUMN for any column's name.
func Options() []string {
	names := slices.Clone(tableOptions)
	for _, suffix := range fieldSuffixes {
		names = append(names, fieldOption("COLUMN", suffix))
	}
	return names
}

// New returns the merge function that s's options describe.
func New(s *schema.Schema) (*Func, error) {
	p := parser{schema: s, f: &Func{engine: strings.ToLower(cmp.Or(s.Options[engineOption], deduplicate))}}
	for _, step := range []func() error{p.checkEngine, p.checkFieldOptions, p.readIgnored, p.readSequence, p.readRules} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p.f, nil
}

// parser fills in a Func from a schema's options.
type parser struct {
	schema *schema.Schema
	f      *Func
}

func (p parser) checkEngine() error {
	if !slices.Contains([]string{deduplicate, partialUpdate, aggregation}, p.f.engine) {
		return unsupported(engineOption, "%q is not supported: use deduplicate, partial-update or aggregation", p.f.engine)
	}
	for _, option := range removeOnDeleteOptions {
		if on, err := p.flag(option); err != nil {
			return err
		} else if on {
			return timingDependent(option, "removing a merged row")
		}
	}
	if p.schema.Options[removeOnGroupOption] != "" {
		return timingDependent(removeOnGroupOption, "removing a merged row")
	}
	return nil
}

// checkFieldOptions refuses the options on columns that could have no effect.
func (p parser) checkFieldOptions() error {
	for _, option := range p.options() {
		names, suffix, ok := cutFieldOption(option)
		switch {
		case !ok && option != defaultFunctionOption:
		case suffix == groupSuffix && p.f.engine != partialUpdate:
			return invalid(option, "needs merge-engine=partial-update")
		case p.f.engine == deduplicate:
			return invalid(option, "needs merge-engine=aggregation or partial-update")
		case ok && suffix != groupSuffix && p.schema.Index(names) < 0:
			return invalid(option, "there is no column %q", names)
		}
	}
	return nil
}

func (p parser) readIgnored() error {
	set := slices.IndexFunc(ignoreDeleteOptions, func(option string) bool { return p.schema.Options[option] != "" })
	deletes, err := p.flag(ignoreDeleteOptions[max(set, 0)])
	if err != nil {
		return err
	}
	befores, err := p.flag(ignoreBeforeOption)
	p.f.ignored[schema.Delete], p.f.ignored[schema.UpdateBefore] = deletes, deletes || befores
	return err
}

func (p parser) readSequence() error {
	direction := strings.ToLower(cmp.Or(p.schema.Options[sortOrderOption], "ascending"))
	if direction != "ascending" && direction != "descending" {
		return invalid(sortOrderOption, "%q is neither ascending nor descending", direction)
	}
	names := p.schema.Options[sequenceOption]
	if names == "" {
		return nil
	}
	if p.f.engine == partialUpdate {
		return timingDependent(sequenceOption, "ordering partial updates other than by fields.<column>.sequence-group")
	}
	columns, err := p.orderedColumns(sequenceOption, names)
	p.f.order = &ordering{columns: columns, descending: direction == "descending"}
	return err
}

func (p parser) options() []string { return slices.Sorted(maps.Keys(p.schema.Options)) }

func (p parser) flag(option string) (bool, error) {
	text := strings.ToLower(p.schema.Options[option])
	if text != "" && text != "true" && text != "false" {
		return false, invalid(option, "%q is neither true nor false", text)
	}
	return text == "true", nil
}

// columns resolves a list of names, separated by commas.
func (p parser) columns(option, names string) ([]int, error) {
	var columns []int
	for name := range strings.SplitSeq(names, ",") {
		c := p.schema.Index(strings.TrimSpace(name))
		if c < 0 {
			return nil, invalid(option, "there is no column %q", name)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (p parser) orderedColumns(option, names string) ([]int, error) {
	columns, err := p.columns(option, names)
	for _, c := range columns {
		if field := p.schema.Fields[c]; arrow.IsNested(field.Type.Arrow().ID()) {
			return nil, invalid(option, "column %q is %s, which has no order", field.Name, field.Type)
		}
	}
	return columns, err
}

func fieldOption(column, suffix string) string { return "fields." + column + "." + suffix }

func cutFieldOption(option string) (columns, suffix string, ok bool) {
	rest, ok := strings.CutPrefix(option, "fields.")
	dot := strings.LastIndexByte(rest, '.')
	if !ok || dot < 0 || !slices.Contains(fieldSuffixes, rest[dot+1:]) {
		return "", "", false
	}
	return rest[:dot], rest[dot+1:], true
}

func invalid(option, format string, args ...any) error {
	return errs.Newf(errs.Invalid, "option %s: "+format, append([]any{option}, args...)...)
}

func unsupported(option, format string, args ...any) error {
	return errs.Newf(errors.ErrUnsupported, "option %s: "+format, append([]any{option}, args...)...)
}

func timingDependent(option, what string) error {
	return unsupported(option, "%s is not supported, as the result would depend on when files are compacted", what)
}
