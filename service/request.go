package service

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
)

// Query selects the rows of a scan. As JSON it is a Flight ticket.
type Query struct {
	Table string `json:"table"`
	// Columns, if any, are the only ones read, in this order.
	Columns []string `json:"columns,omitempty"`
	// Where is a SQL condition, as in tablestore.Where.
	Where string `json:"where,omitempty"`
	// Sorted orders the rows by primary key.
	Sorted bool `json:"sorted,omitempty"`
	// Limit, if set, is the most rows to return.
	Limit *int64 `json:"limit,omitempty"`

	// At most one of these chooses a point in the past.
	Snapshot *int64    `json:"snapshot,omitempty"`
	Tag      string    `json:"tag,omitempty"`
	AsOf     time.Time `json:"as_of,omitzero"`
}

// Subscription selects a stream of changes. As JSON it is a Flight ticket.
type Subscription struct {
	Table string `json:"follow"`
	// Columns and Where are as in a [Query].
	Columns []string `json:"columns,omitempty"`
	Where   string   `json:"where,omitempty"`
	// From is full (the default), latest, earliest, snapshot:N, time:RFC3339 or position:P.
	From string `json:"from,omitempty"`
	// Consumer is as in tablestore.Consumer.
	Consumer string `json:"consumer,omitempty"`
	// BeforeImages is as in tablestore.BeforeImages.
	BeforeImages bool `json:"before_images,omitempty"`
	// Once ends the stream when it has caught up.
	Once bool `json:"once,omitempty"`
}

// Advance moves a source's position with a write, as tablestore.Advance does.
type Advance struct {
	Source string `json:"source"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// target is the descriptor of a write or a lookup.
type target struct {
	Table  string `json:"table"`
	Stream bool   `json:"stream,omitempty"`
}

// receipt acknowledges a write, and marks a step of a subscription.
type receipt struct {
	Acked    *int64              `json:"acked,omitempty"`
	Position tablestore.Position `json:"position,omitempty"`
}

// isJSON tells our tickets and commands from Flight SQL's, which are Protobuf.
func isJSON(data []byte) bool { return bytes.HasPrefix(data, []byte("{")) }

func decodeRequest(data []byte, request any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return errs.Newf(errs.Invalid, "the request %.100q: %w", data, err)
	}
	if decoder.More() {
		return errs.Newf(errs.Invalid, "the request %.100q has more than one JSON value", data)
	}
	return nil
}

func isSubscription(data []byte) bool {
	var request struct{ Follow json.RawMessage }
	return json.Unmarshal(data, &request) == nil && request.Follow != nil
}

func isOurs(d *flight.FlightDescriptor) bool {
	return d.GetType() == flight.DescriptorPATH || isJSON(d.GetCmd())
}

func targetOf(d *flight.FlightDescriptor) (t target, err error) {
	if d.GetType() == flight.DescriptorPATH {
		return target{Table: strings.Join(d.Path, ".")}, nil
	}
	err = decodeRequest(d.GetCmd(), &t)
	return t, err
}

func selection(columns []string, where string) (options []tablestore.ReadOption) {
	if len(columns) > 0 {
		options = append(options, tablestore.Columns(columns...))
	}
	if where != "" {
		options = append(options, tablestore.Where(where))
	}
	return options
}

func (q Query) limit() int64 {
	if q.Limit == nil {
		return math.MaxInt64
	}
	return *q.Limit
}

func (q Query) options() ([]tablestore.ScanOption, error) {
	var options []tablestore.ScanOption
	if q.Snapshot != nil {
		options = append(options, tablestore.AtSnapshot(*q.Snapshot))
	}
	if q.Tag != "" {
		options = append(options, tablestore.AtTag(q.Tag))
	}
	if !q.AsOf.IsZero() {
		options = append(options, tablestore.AtTime(q.AsOf))
	}
	if len(options) > 1 {
		return nil, errs.Newf(errs.Invalid, "give only one of snapshot, tag and as_of")
	}
	if q.limit() < 0 {
		return nil, errs.Newf(errs.Invalid, "the limit %d is negative", q.limit())
	}
	for _, option := range selection(q.Columns, q.Where) {
		options = append(options, option)
	}
	if q.Sorted {
		options = append(options, tablestore.Sorted())
	}
	return append(options, tablestore.ReuseMemory()), nil
}

func (s Subscription) options() ([]tablestore.StreamOption, error) {
	options, err := startOptions(s.From)
	for _, option := range selection(s.Columns, s.Where) {
		options = append(options, option)
	}
	if s.Consumer != "" {
		options = append(options, tablestore.Consumer(s.Consumer))
	}
	if s.BeforeImages {
		options = append(options, tablestore.BeforeImages())
	}
	if s.Once {
		options = append(options, tablestore.UntilCaughtUp())
	}
	return options, err
}

func startOptions(from string) ([]tablestore.StreamOption, error) {
	kind, at, _ := strings.Cut(from, ":")
	snapshot, notNumber := strconv.ParseInt(at, 10, 64)
	moment, notTime := time.Parse(time.RFC3339, at)
	var start tablestore.StreamOption
	switch {
	case from == "" || from == "full":
		return nil, nil
	case from == "latest":
		start = tablestore.FromLatest()
	case from == "earliest":
		start = tablestore.FromEarliest()
	case kind == "snapshot" && notNumber == nil && snapshot >= 0:
		start = tablestore.FromSnapshot(snapshot)
	case kind == "time" && notTime == nil:
		start = tablestore.FromTime(moment)
	case kind == "position" && at != "":
		start = tablestore.FromPosition(tablestore.Position(at))
	default:
		return nil, errs.Newf(errs.Invalid, "unknown start %.100q: use full, latest, earliest, snapshot:N, time:RFC3339 or position:P", from)
	}
	return []tablestore.StreamOption{start}, nil
}
