package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

// mirroredTable is one source table and ours of the same name.
type mirroredTable struct {
	*mirrorJob
	name   string
	source *sourceTable      // nil if PostgreSQL has none
	table  *tablestore.Table // nil until it is created
	target *cdc.Target
	state  mirrorState

	relation *relation  // the stream's last description
	rows     *rowBuffer // nil until relation has been followed
	changed  bool       // in the open unit
	reshaped bool       // state.Columns differs from the schema
}

func (t *mirroredTable) open(ctx context.Context) (err error) {
	// The lock in PostgreSQL keeps a second mirror out, so the name lets a restart on any host take the log.
	writer := append([]tablestore.WriterOption{tablestore.WriterName("mirror " + t.slot)}, t.options.Writer...)
	options := cdc.TargetOptions{Source: mirrorSource, Logged: true, Writer: writer, ExactKeys: true}
	if t.options.Reject != nil {
		options.Reject = func(bad *format.Error) error {
			bad.File = t.name
			return t.reject(bad)
		}
	}
	if t.target, err = cdc.OpenTarget(ctx, t.table, options); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	return nil
}

func (t *mirroredTable) close(ctx context.Context) error {
	target := t.target
	if t.target = nil; target == nil {
		return nil
	}
	return target.Close(context.WithoutCancel(ctx))
}

// commit stores the open unit with the state.
func (t *mirroredTable) commit(ctx context.Context) error {
	position, err := json.Marshal(t.state)
	if err == nil {
		err = t.target.Commit(ctx, string(position))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	t.changed = false
	return nil
}

func fieldByID(s *schema.Schema, id int) int {
	return slices.IndexFunc(s.Fields, func(f schema.Field) bool { return f.ID == id })
}

func (t *mirroredTable) leavesOut(c sourceColumn) bool {
	known, ok := t.state.numbered(c.Number)
	return ok && known.Field == excluded && !t.recopies(t.name) || slices.Contains(t.excludes, t.name+"."+c.Name)
}

// wanted returns the columns that a copy fills, with the ids of those that the table has already.
func (t *mirroredTable) wanted() (numbers []int16, fields []schema.Field) {
	for _, c := range t.source.sent() {
		if t.leavesOut(c) {
			continue
		}
		field := schema.Field{ID: newField, Name: c.Name, Type: c.Type.mapped(t.source.inKey(c.Number))}
		if stored, ok := t.storedField(c); ok {
			known, seen := t.state.numbered(c.Number)
			chosenText := holdsAll(stored.Type, textType) && (!seen || known.sourceType == c.Type || t.source.inKey(c.Number))
			switch {
			case chosenText || holdsAll(stored.Type, field.Type):
				field.ID, field.Type = stored.ID, stored.Type
			case holdsAll(field.Type, stored.Type) && !t.source.inKey(c.Number):
				field.ID = stored.ID
			}
		}
		numbers, fields = append(numbers, c.Number), append(fields, field)
	}
	return numbers, fields
}

// storedField finds our column for c: the one that it has fed, or else a free one of its name.
func (t *mirroredTable) storedField(c sourceColumn) (schema.Field, bool) {
	if t.table == nil {
		return schema.Field{}, false
	}
	s := t.table.Schema()
	if known, ok := t.state.numbered(c.Number); ok && fieldByID(s, known.Field) >= 0 {
		return s.Fields[fieldByID(s, known.Field)], true
	}
	i := s.Index(c.Name)
	if i < 0 || slices.ContainsFunc(t.state.Columns, func(k mirroredColumn) bool {
		return k.Field == s.Fields[i].ID && !t.source.column(k.Number).Dropped
	}) {
		return schema.Field{}, false
	}
	return s.Fields[i], true
}

// settle makes the renames and drops that the committed state calls for. They
// wait for the commit because a restart before it would read the old names again.
func (t *mirroredTable) settle(ctx context.Context) error {
	s := t.target.Schema()
	var fields []schema.Field
	for _, c := range t.state.Columns {
		if c.Field == excluded {
			continue
		}
		i := fieldByID(s, c.Field)
		if i < 0 {
			return fmt.Errorf("%s: our column for %q was dropped by hand; %s", t.name, c.Name, t.recopyCure())
		}
		fields = append(fields, schema.Field{ID: c.Field, Name: c.Name, Type: s.Fields[i].Type})
	}
	t.reshaped = false
	return t.reshape(ctx, fields)
}

// reshape gives the table exactly these columns. No unit may be open.
func (t *mirroredTable) reshape(ctx context.Context, fields []schema.Field) error {
	changes, told := reshaping(t.target.Schema(), fields)
	if len(changes) == 0 {
		return nil
	}
	t.rows = nil
	if err := t.close(ctx); err != nil {
		return err
	}
	if err := t.table.Alter(ctx, changes...); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	for _, change := range told {
		t.note("%s: %s", t.name, change)
	}
	return t.open(ctx)
}

// reshaping returns the changes from s to the fields, and those that a user would want to hear of.
func reshaping(s *schema.Schema, fields []schema.Field) (changes, told []schema.Change) {
	var later []schema.Change
	var order []string
	for _, old := range s.Fields {
		i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.ID == old.ID })
		if i < 0 {
			changes, told = append(changes, schema.DropColumn(old.Name)), append(told, schema.DropColumn(old.Name))
			continue
		}
		f := fields[i]
		order = append(order, f.Name)
		if f.Name != old.Name { // by way of a third name, since two columns may swap theirs
			aside := fmt.Sprintf("%s (renaming %d)", old.Name, old.ID)
			changes, later = append(changes, schema.RenameColumn(old.Name, aside)), append(later, schema.RenameColumn(aside, f.Name))
			told = append(told, schema.RenameColumn(old.Name, f.Name))
		}
		if !holdsAll(old.Type, f.Type) {
			later, told = append(later, schema.WidenColumn(f.Name, f.Type)), append(told, schema.WidenColumn(f.Name, f.Type))
		}
		if old.Type.NotNull && !slices.Contains(s.PrimaryKey, old.Name) {
			later = append(later, schema.AllowNull(f.Name))
		}
	}
	for _, f := range fields {
		if f.ID == newField {
			later, told = append(later, schema.AddColumn(f.Name, f.Type)), append(told, schema.AddColumn(f.Name, f.Type))
			order = append(order, f.Name)
		}
	}
	if !slices.EqualFunc(order, fields, func(name string, f schema.Field) bool { return name == f.Name }) {
		previous := ""
		for _, f := range fields {
			later, previous = append(later, schema.MoveColumn(f.Name, previous)), f.Name
		}
	}
	return append(changes, later...), told
}

func (t *mirroredTable) recopyCure() string {
	return "run once with --recopy=" + t.name + " to copy the table again"
}
