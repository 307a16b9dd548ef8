package service

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const jsonLines = "application/x-ndjson"

func (s *Server) showTables(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil {
		return err
	}
	names, err := s.warehouse.Tables(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, tablesAnswer{append([]string{}, names...)})
}

func (s *Server) showDescription(w http.ResponseWriter, r *http.Request) error {
	table, _, err := s.tableInPath(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, Description{table.Name(), table.Schema()})
}

func (s *Server) showReport(w http.ResponseWriter, r *http.Request) error {
	table, query, err := s.tableInPath(r, "where")
	if err != nil {
		return err
	}
	report, err := admin.Inspect(r.Context(), table, admin.InspectOptions{Where: query.Get("where")})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report)
}

func (s *Server) getRow(w http.ResponseWriter, r *http.Request) error {
	s.counters.keysLookedUp.Add(1)
	var row tablestore.Row
	err := s.withTable(r.Context(), r.PathValue("table"), func(table *servedTable) error {
		key, err := keyInQuery(r, table.Schema())
		if err != nil {
			return err
		}
		if row, err = table.Get(r.Context(), key...); errors.Is(err, tablestore.ErrNotFound) {
			return refuse(http.StatusNotFound, "no row of %s has this key", table.Name())
		}
		return err
	})
	if err != nil {
		return err
	}
	batch := row.Batch()
	defer batch.Release()
	w.Header().Set("Content-Type", "application/json")
	return jsonl.NewWriter(w, batch.Schema()).Write(batch)
}

func keyInQuery(r *http.Request, s *schema.Schema) ([]any, error) {
	query, err := parameters(r, s.PrimaryKey...)
	if err != nil {
		return nil, err
	}
	key := make([]any, len(s.PrimaryKey))
	for i, name := range s.PrimaryKey {
		if !query.Has(name) {
			return nil, refuse(http.StatusBadRequest, "the key lacks %q: give %s=VALUE", name, strings.Join(s.PrimaryKey, "=VALUE&"))
		}
		key[i] = query.Get(name)
		if s.Fields[s.Index(name)].Type.Arrow().ID() == arrow.BINARY {
			if key[i], err = base64.StdEncoding.DecodeString(query.Get(name)); err != nil {
				return nil, refuse(http.StatusBadRequest, "column %q: %.100q is not base64; spell + as %%2B", name, query.Get(name))
			}
		}
	}
	return key, nil
}

func (s *Server) getRows(w http.ResponseWriter, r *http.Request) error {
	q, err := queryOf(r)
	if err != nil {
		return err
	}
	rows, err := s.scan(r.Context(), q)
	if err != nil {
		return err
	}
	defer rows.Release()
	w.Header().Set("Content-Type", jsonLines)
	return s.sendRows(rows, q.limit(), jsonl.NewWriter(w, rows.Schema()).Write)
}

func queryOf(r *http.Request) (Query, error) {
	query, err := parameters(r, "where", "columns", "sorted", "limit", "snapshot", "tag", "as_of")
	if err != nil {
		return Query{}, err
	}
	q := Query{Table: r.PathValue("table"), Columns: listIn(query, "columns"), Where: query.Get("where"), Tag: query.Get("tag")}
	if q.Sorted, err = switchIn(query, "sorted"); err != nil {
		return q, err
	}
	if q.Limit, err = countIn(query, "limit"); err != nil {
		return q, err
	}
	if q.Snapshot, err = countIn(query, "snapshot"); err != nil {
		return q, err
	}
	if query.Has("as_of") {
		if q.AsOf, err = value.ParseInstant([]byte(query.Get("as_of"))); err != nil {
			return q, refuse(http.StatusBadRequest, "as_of: %v", err)
		}
	}
	return q, nil
}
