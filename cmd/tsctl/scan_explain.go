package main

import "github.com/tablestore/tablestore/internal/lsm"

// explainScan tells on standard error what a scan read and skipped.
func (a *app) explainScan(s lsm.ScanCounts) {
	a.note("partitions: %d skipped, and %s of the others", s.PartitionsSkipped, plural(s.BucketsSkipped, "bucket"))
	a.note("files:      %d read, of %d in the partitions and buckets that can match", s.FilesRead, s.Files)
	a.note("bytes:      %d read, %d spilled to sort", s.BytesRead, s.BytesSpilled)
	a.note("min/max:    %s skipped by key, %d by other columns (%d of those read for their keys alone)",
		plural(s.FilesSkippedByKey, "file"), s.FilesSkippedByValue, s.FilesKeysOnly)
	a.note("bloom:      %s skipped", plural(s.FilesSkippedByBloom, "file"))
	a.note("page index: %s and %s skipped, %s read",
		plural(s.RowGroupsSkipped, "row group"), plural(s.PagesSkipped, "page"), plural(s.PagesRead, "page"))
	a.note("live rows:  %s read directly, %d by sort-merge of keys, %d by hash probe, %d by merging whole rows",
		plural(s.Direct, "key range"), s.SortMerges, s.HashProbes, s.FullMerges)
	a.note("superseded: %s found dead by key alone", plural(s.RowsSuperseded, "row"))
}
