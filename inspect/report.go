// Package inspect describes the state of a table, and draws it for a terminal
// or as one HTML page. admin.Inspect, Consumers, Files, Log and Verify return
// its types.
//
// The types hold keys and names as they are stored. Drawing escapes them, so
// that they stay text.
package inspect

import "time"

// Report is a table's state at one moment.
type Report struct {
	Table    string    `json:"table"`
	Where    string    `json:"where,omitempty"`
	Time     time.Time `json:"time"`
	Snapshot int64     `json:"snapshot"`
	// Snapshots is how many are kept.
	Snapshots  int64 `json:"snapshots"`
	Partitions int   `json:"partitions"`
	// BucketCount counts the buckets that hold files.
	BucketCount int `json:"bucket_count"`
	Size
	Amplification Amplification `json:"amplification"`
	// Skew is the size of a partition's largest bucket over that of its mean
	// bucket, averaged over partitions by their size. 1 is even.
	Skew      float64           `json:"skew"`
	Log       Log               `json:"log"`
	Sources   map[string]string `json:"sources"`
	Consumers []Consumer        `json:"consumers"`
	Advice    []Advice          `json:"advice"`
	// Levels sums all buckets.
	Levels []Level `json:"levels"`
	// Buckets are those with the most runs, and among equals the largest.
	Buckets []Bucket `json:"buckets"`
	// History is the newest commits, oldest first.
	History []Commit `json:"history"`
}

// Size measures some data files. Rows are as stored, before merging.
type Size struct {
	Files int   `json:"files"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// Amplification is what the LSM trees cost. A figure is 0 if nothing determines it.
type Amplification struct {
	// Read is the mean number of sorted runs in a bucket, and ReadMax the greatest.
	Read    float64 `json:"read"`
	ReadMax int     `json:"read_max"`
	// Write is the bytes of all data files written during History over those
	// written by commits other than compactions.
	Write float64 `json:"write"`
	// Space is the bytes of all runs over those of each bucket's largest. It
	// overstates the waste where runs hold different keys.
	Space float64 `json:"space"`
}

// Log is the state of the write-ahead log.
type Log struct {
	Backend string `json:"backend"`
	// Owner is the last writer, unless it has closed. It may have crashed.
	Owner string `json:"owner"`
	Bytes int64  `json:"bytes"`
	// The log is kept from First to End, and is in data files up to Flushed.
	First   int64 `json:"first_offset"`
	Flushed int64 `json:"flushed_offset"`
	End     int64 `json:"end_offset"`
	// The unflushed rows are those that other engines do not see yet. Their
	// bytes are as held in memory, and their age is that of the oldest.
	UnflushedRows    int64   `json:"unflushed_rows"`
	UnflushedBytes   int64   `json:"unflushed_bytes"`
	UnflushedSeconds float64 `json:"unflushed_seconds"`
}

// Consumer is what a stream has saved under a name, and how far it trails.
type Consumer struct {
	Name string `json:"name"`
	// Snapshot is the oldest that the consumer needs, and that expiry keeps for it.
	Snapshot int64 `json:"snapshot"`
	// SnapshotsBehind counts the commits that it has not passed.
	SnapshotsBehind int64 `json:"snapshots_behind"`
	// LagSeconds is the age of the first logged write that it has not read or,
	// if older, of the first commit that it has not passed.
	LagSeconds float64 `json:"lag_seconds"`
	// Saved is when it last advanced.
	Saved time.Time `json:"saved"`
}

// Advice is a problem and what to do about it.
type Advice struct {
	// Code is stable, for alerts: see docs/inspection.md.
	Code    string `json:"code"`
	Problem string `json:"problem"`
	Command string `json:"command"`
}

// Level is the files at one level.
type Level struct {
	Level int `json:"level"`
	Size
}

// Bucket is one LSM tree.
type Bucket struct {
	Partition string `json:"partition"`
	Bucket    int    `json:"bucket"`
	Size
	MinKey string `json:"min_key"`
	MaxKey string `json:"max_key"`
	// RunCount counts all runs. Runs, newest first, leaves out the middle of a long list.
	RunCount int   `json:"run_count"`
	Runs     []Run `json:"runs"`
}

// Run is a sorted run: files whose keys do not overlap.
type Run struct {
	Level int `json:"level"`
	Size
	Spans []Span `json:"spans"`
}

// Span is the key range of a file, or in a long run of several neighbours.
type Span struct {
	Size
	MinKey string `json:"min_key"`
	MaxKey string `json:"max_key"`
	// From and To place it in its bucket, from 0 to 1. The scale ranks the ends
	// of all spans, so it shows order and overlap, not distance.
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Commit is one snapshot, and the table as it left it.
type Commit struct {
	Snapshot int64     `json:"snapshot"`
	Time     time.Time `json:"time"`
	// Kind is APPEND, COMPACT, OVERWRITE or ANALYZE.
	Kind         string `json:"kind"`
	BytesWritten int64  `json:"bytes_written"`
	Size
	MaxRuns int `json:"max_runs"`
}

// File is a live data file.
type File struct {
	Path        string    `json:"path"`
	Partition   string    `json:"partition"`
	Bucket      int       `json:"bucket"`
	Level       int       `json:"level"`
	Rows        int64     `json:"rows"`
	Bytes       int64     `json:"bytes"`
	MinKey      string    `json:"min_key"`
	MaxKey      string    `json:"max_key"`
	MinSequence int64     `json:"min_sequence"`
	MaxSequence int64     `json:"max_sequence"`
	SchemaID    int64     `json:"schema_id"`
	Created     time.Time `json:"created"`
}

// Frame is one record of the log: a group of writes that were synced together.
type Frame struct {
	Offset   int64             `json:"offset"`
	Next     int64             `json:"next"`
	Time     time.Time         `json:"time"`
	Rows     int64             `json:"rows"`
	SchemaID int64             `json:"schema_id"`
	Flushed  bool              `json:"flushed"`
	Sources  map[string]string `json:"sources"`
}

// Verification is the outcome of reading a whole table. The table is sound if
// there are no Findings.
type Verification struct {
	Snapshots int `json:"snapshots"`
	Tags      int `json:"tags"`
	Size
	Frames   int64     `json:"frames"`
	Findings []Finding `json:"findings"`
	// Hints are damaged files that reads do without, and that a power cut may leave.
	Hints []Finding `json:"hints,omitempty"`
}

// Finding is something missing, damaged or out of order.
type Finding struct {
	File    string `json:"file"`
	Problem string `json:"problem"`
}
