package lsm

import (
	"sync"

	"github.com/tablestore/tablestore/internal/sst"
)

// ScanCounts says what a scan read, what it skipped and how it found the live rows.
type ScanCounts struct {
	PartitionsSkipped int64 // of the snapshot, ruled out by their values
	BucketsSkipped    int64 // in the other partitions, ruled out by the hash of the bucket key

	Files               int64 // in the buckets scanned so far
	FilesRead           int64 // for their rows
	FilesSkippedByKey   int64 // ruled out by statistics of key columns
	FilesSkippedByBloom int64 // by their bloom filters, where the filter pins the whole key
	FilesSkippedByValue int64 // ruled out by statistics of other columns
	FilesKeysOnly       int64 // of those, the ones whose keys were read because they hide older rows

	BytesRead        int64
	PagesRead        int64
	PagesSkipped     int64 // by the filter, or for holding no live row
	RowGroupsSkipped int64 // likewise
	RowsSuperseded   int64 // found dead by their keys alone
	BytesSpilled     int64 // to temporary files, by a sorted scan

	// The number of key ranges read by each method.
	Direct     int64 // nothing overlaps, so nothing is merged
	SortMerges int64 // live rows from a merge of the key columns
	HashProbes int64 // live rows from probing the oldest run's bloom filters with the newer keys
	FullMerges int64 // a k-way merge of whole rows
}

// ScanStats collects ScanCounts. The zero value is ready, and it may be read during the scan.
type ScanStats struct {
	mu     sync.Mutex
	counts ScanCounts
	reads  sst.Counters
}

// Snapshot returns the counts so far.
func (s *ScanStats) Snapshot() ScanCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.counts
	c.BytesRead, c.PagesRead = s.reads.Bytes.Load(), s.reads.Pages.Load()
	c.PagesSkipped, c.RowGroupsSkipped = s.reads.PagesSkipped.Load(), s.reads.RowGroupsSkipped.Load()
	return c
}

// CountSkipped records what the caller of a scan left out of its buckets.
func (s *ScanStats) CountSkipped(partitions, buckets int) {
	s.add(&s.counts.PartitionsSkipped, int64(partitions))
	s.add(&s.counts.BucketsSkipped, int64(buckets))
}

// add increases one of the fields of s.counts.
func (s *ScanStats) add(count *int64, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*count += n
}
