package service

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

const actionPrefix = "tablestore."

// action takes and gives a JSON object, which may gain fields.
type action struct {
	help   string
	writes bool
	run    func(*flightService, context.Context, []byte) (any, error)
}

func newAction[Request any](help string, writes bool, run func(*flightService, context.Context, Request) (any, error)) action {
	return action{help, writes, func(f *flightService, ctx context.Context, body []byte) (any, error) {
		var request Request
		if len(body) > 0 {
			if err := decodeRequest(body, &request); err != nil {
				return nil, err
			}
		}
		return run(f, ctx, request)
	}}
}

var actions = map[string]action{
	"tables":          newAction("List the tables.", false, (*flightService).listTables),
	"describe":        newAction(`Give the name and schema of {"table"}.`, false, (*flightService).describe),
	"count":           newAction("Count the rows of a scan's ticket.", false, (*flightService).count),
	"source_position": newAction(`Give the position of {"table", "source"}.`, false, (*flightService).sourcePosition),
	"create":          newAction(`Create {"table", "schema"}, with a schema as describe gives it.`, true, (*flightService).create),
	"drop":            newAction(`Drop {"table"}.`, true, (*flightService).drop),
	"flush":           newAction(`Flush {"table"}.`, true, (*flightService).flush),
	"delete":          newAction(`Delete the rows of {"table", "where"}, and count them.`, true, (*flightService).deleteRows),
}

type (
	tableRequest struct {
		Table string `json:"table"`
	}
	sourceRequest struct {
		Table  string `json:"table"`
		Source string `json:"source"`
	}
	deleteRequest struct {
		Table string `json:"table"`
		Where string `json:"where"`
	}
	tablesAnswer struct {
		Tables []string `json:"tables"`
	}
	rowsAnswer struct {
		Rows int64 `json:"rows"`
	}
	sourceAnswer struct {
		Position string `json:"position"`
	}
)

// Description is a table's name, as "database.name", and its schema.
type Description struct {
	Table  string         `json:"table"`
	Schema *schema.Schema `json:"schema"`
}

func (f *flightService) ListActions(empty *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		if err := stream.Send(&flight.ActionType{Type: actionPrefix + name, Description: actions[name].help}); err != nil {
			return err
		}
	}
	return f.FlightServer.ListActions(empty, stream)
}

func (f *flightService) DoAction(request *flight.Action, stream flight.FlightService_DoActionServer) error {
	name, ours := strings.CutPrefix(request.Type, actionPrefix)
	if !ours {
		return f.FlightServer.DoAction(request, stream)
	}
	a, known := actions[name]
	if !known {
		return errs.Newf(errors.ErrUnsupported, "unknown action %.100q", request.Type)
	}
	if err := f.server.checkWritable(); a.writes && err != nil {
		return err
	}
	result, err := a.run(f, stream.Context(), request.Body)
	if err != nil {
		return err
	}
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return stream.Send(&flight.Result{Body: body})
}

func (f *flightService) listTables(ctx context.Context, _ struct{}) (any, error) {
	names, err := f.server.warehouse.Tables(ctx)
	return tablesAnswer{append([]string{}, names...)}, err
}

func (f *flightService) describe(ctx context.Context, r tableRequest) (any, error) {
	table, err := f.server.table(ctx, r.Table)
	if err != nil {
		return nil, err
	}
	return Description{table.Name(), table.Schema()}, nil
}

func (f *flightService) count(ctx context.Context, q Query) (any, error) {
	var more []tablestore.ScanOption
	if q.Sorted = false; len(q.Columns) == 0 {
		more = append(more, tablestore.Columns())
	}
	rows, err := f.server.scan(ctx, q, more...)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	var count int64
	for count < q.limit() && rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	return rowsAnswer{min(count, q.limit())}, rows.Err()
}

func (f *flightService) sourcePosition(ctx context.Context, r sourceRequest) (any, error) {
	table, err := f.server.table(ctx, r.Table)
	if err != nil {
		return nil, err
	}
	position, err := table.SourcePosition(ctx, r.Source)
	return sourceAnswer{position}, err
}

// logOption names a broker, which a client must not make the server connect to.
const logOption = "tablestore.log"

func (f *flightService) create(ctx context.Context, d Description) (any, error) {
	s := d.Schema
	if s == nil {
		return nil, errs.Newf(errs.Invalid, "the request has no schema")
	}
	if s.Options[logOption] != "" {
		return nil, errs.Newf(ErrDenied, "the option %s cannot be set through the service: create the table on the warehouse itself", logOption)
	}
	table, err := f.server.warehouse.CreateTable(ctx, d.Table, schema.Definition{
		Columns: s.Fields, PrimaryKey: s.PrimaryKey, PartitionBy: s.PartitionBy, Options: s.Options, Comment: s.Comment,
	})
	if err != nil {
		return nil, err
	}
	return Description{table.Name(), table.Schema()}, nil
}

func (f *flightService) drop(ctx context.Context, r tableRequest) (any, error) {
	return struct{}{}, f.server.warehouse.DropTable(ctx, r.Table)
}

func (f *flightService) flush(ctx context.Context, r tableRequest) (any, error) {
	table, err := f.server.table(ctx, r.Table)
	if err != nil {
		return nil, err
	}
	return struct{}{}, table.Flush(ctx)
}

func (f *flightService) deleteRows(ctx context.Context, r deleteRequest) (any, error) {
	if err := f.server.checkMemory(); err != nil {
		return nil, err
	}
	table, err := f.server.table(ctx, r.Table)
	if err != nil {
		return nil, err
	}
	rows, err := table.Delete(ctx, r.Where)
	return rowsAnswer{rows}, err
}
