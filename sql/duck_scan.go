//go:build cgo

package sql

/*
#include <stdint.h>
#include <stdlib.h>

void tablestoreScanBind(void *);
void tablestoreScanInit(void *);
void tablestoreScanInitThread(void *);
void tablestoreScanFill(void *, void *);
void tablestoreScanFree(void *);
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/cgo"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/filter"
)

// scanFunction is the table function that takes the place of a table's name in
// a query. Its argument is a position in the connection's scans.
const scanFunction = "tablestore_scan"

// tableScan is one mention of a table in a query.
type tableScan struct {
	connection *duckConnection
	name       string
	source     source
	where      *filter.Expr // nil for every row
}

// runningScan feeds DuckDB's threads from a goroutine, since a reader is a
// coroutine, which cannot move among threads that C has started.
type runningScan struct {
	*tableScan
	// outputs has the column of DuckDB's chunks for each column of the batches.
	outputs []duck.IdxT
	batches chan arrow.RecordBatch
	stop    context.CancelFunc
}

// scanThread is the batch that one of DuckDB's threads is working through.
type scanThread struct {
	batch arrow.RecordBatch
	next  int
}

func registerScanFunction(conn duck.Connection, e *engine) error {
	f := duck.CreateTableFunction()
	defer duck.DestroyTableFunction(&f)
	position := duck.CreateLogicalType(duck.TypeBigInt)
	defer duck.DestroyLogicalType(&position)
	duck.TableFunctionSetName(f, scanFunction)
	duck.TableFunctionAddParameter(f, position)
	duck.TableFunctionSupportsProjectionPushdown(f, true)
	duck.TableFunctionSetExtraInfo(f, lendToDuck(e), C.tablestoreScanFree)
	duck.TableFunctionSetBind(f, C.tablestoreScanBind)
	duck.TableFunctionSetInit(f, C.tablestoreScanInit)
	duck.TableFunctionSetLocalInit(f, C.tablestoreScanInitThread)
	duck.TableFunctionSetFunction(f, C.tablestoreScanFill)
	if duck.RegisterTableFunction(conn, f) == duck.StateError {
		return errors.New("it refused the function " + scanFunction)
	}
	return nil
}

// lendToDuck returns C memory that stands for v until tablestoreScanFree.
func lendToDuck(v any) unsafe.Pointer {
	cell := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(cell) = cgo.NewHandle(v)
	return cell
}

func lentToDuck(cell unsafe.Pointer) any { return (*cgo.Handle)(cell).Value() }

//export tablestoreScanFree
func tablestoreScanFree(cell unsafe.Pointer) {
	if v, ok := lentToDuck(cell).(interface{ release() }); ok {
		v.release()
	}
	(*cgo.Handle)(cell).Delete()
	C.free(cell)
}

//export tablestoreScanBind
func tablestoreScanBind(pointer unsafe.Pointer) {
	info := duck.BindInfo{Ptr: pointer}
	var client duck.ClientContext
	duck.TableFunctionGetClientContext(info, &client)
	defer duck.DestroyClientContext(&client)
	argument := duck.BindGetParameter(info, 0)
	defer duck.DestroyValue(&argument)
	c := lentToDuck(duck.BindGetExtraInfo(info)).(*engine).connection(duck.ClientContextGetConnectionId(client))
	if c == nil || duck.IsNullValue(argument) || uint64(duck.GetInt64(argument)) >= uint64(len(c.scans)) {
		duck.BindSetError(info, scanFunction+" is not for use in queries: name the table")
		return
	}
	scan := c.scans[duck.GetInt64(argument)]
	for _, field := range scan.source.Schema().Arrow().Fields() {
		t := duckType(field.Type)
		duck.BindAddResultColumn(info, field.Name, t)
		duck.DestroyLogicalType(&t)
	}
	if view, ok := scan.source.(*tablestore.View); ok { // for the order of joins
		duck.BindSetCardinality(info, duck.IdxT(view.StoredRows()), false)
	}
	duck.BindSetBindData(info, lendToDuck(scan), C.tablestoreScanFree)
}

//export tablestoreScanInit
func tablestoreScanInit(pointer unsafe.Pointer) {
	info := duck.InitInfo{Ptr: pointer}
	scan := &runningScan{tableScan: lentToDuck(duck.InitGetBindData(info)).(*tableScan), batches: make(chan arrow.RecordBatch, 1)}
	fields := scan.source.Schema().Fields
	var names []string
	for i := range duck.InitGetColumnCount(info) {
		// Past the table's columns is DuckDB's placeholder for counting rows.
		if column := duck.InitGetColumnIndex(info, i); column < duck.IdxT(len(fields)) {
			names, scan.outputs = append(names, fields[column].Name), append(scan.outputs, i)
		}
	}
	ctx, stop := context.WithCancel(scan.connection.ctx)
	scan.stop = stop
	go func() {
		defer close(scan.batches)
		if err := scan.feed(ctx, names); err != nil && ctx.Err() == nil {
			scan.connection.cancel(err)
		}
	}()
	duck.InitSetMaxThreads(info, duck.IdxT(runtime.GOMAXPROCS(0)))
	duck.InitSetInitData(info, lendToDuck(scan), C.tablestoreScanFree)
}

func (s *runningScan) feed(ctx context.Context, columns []string) error {
	options := []tablestore.ScanOption{tablestore.Columns(columns...), tablestore.ReuseMemory()}
	if s.where != nil {
		options = append(options, tablestore.Where(s.where.String()))
	}
	rows, err := s.source.Scan(ctx, options...)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		batch := rows.RecordBatch()
		batch.Retain()
		select {
		case s.batches <- batch:
		case <-ctx.Done():
			batch.Release()
			return nil
		}
	}
	return rows.Err()
}

func (s *runningScan) release() {
	s.stop()
	for batch := range s.batches {
		batch.Release()
	}
}

//export tablestoreScanInitThread
func tablestoreScanInitThread(pointer unsafe.Pointer) {
	duck.InitSetInitData(duck.InitInfo{Ptr: pointer}, lendToDuck(new(scanThread)), C.tablestoreScanFree)
}

func (t *scanThread) release() {
	if t.batch != nil {
		t.batch.Release()
	}
	*t = scanThread{}
}

//export tablestoreScanFill
func tablestoreScanFill(pointer, chunk unsafe.Pointer) {
	info := duck.FunctionInfo{Ptr: pointer}
	scan := lentToDuck(duck.FunctionGetInitData(info)).(*runningScan)
	thread := lentToDuck(duck.FunctionGetLocalInitData(info)).(*scanThread)
	if err := scan.fill(thread, duck.DataChunk{Ptr: chunk}); err != nil {
		scan.connection.cancel(err)
		duck.FunctionSetError(info, err.Error())
	}
}

// fill leaves the chunk empty at the end of the scan.
func (s *runningScan) fill(t *scanThread, chunk duck.DataChunk) error {
	for t.batch == nil || t.next == int(t.batch.NumRows()) {
		t.release()
		if t.batch = <-s.batches; t.batch == nil {
			return context.Cause(s.connection.ctx)
		}
	}
	rows := min(int(t.batch.NumRows())-t.next, int(duck.VectorSize()))
	for i, output := range s.outputs {
		if err := fillVector(duck.DataChunkGetVector(chunk, output), t.batch.Column(i), t.next, rows, nil); err != nil {
			return fmt.Errorf("%s: column %s: %w", s.name, t.batch.ColumnName(i), err)
		}
	}
	t.next += rows
	duck.DataChunkSetSize(chunk, duck.IdxT(rows))
	return nil
}
