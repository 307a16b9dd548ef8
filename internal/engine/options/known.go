package options

import "time"

// Option describes one table option, apart from those of the merge engines.
type Option struct {
	Name, Default, Help string
	// Only lists the values that we implement, if not all.
	Only []string
	// Fixed options cannot change after the table is created.
	Fixed bool

	stated bool
	set    func(s *Settings, text string) error
}

var booleans = []string{"true", "false"}

// Known lists the options that users may set.
var Known = []Option{
	{Name: Buckets, Default: "1", stated: true, Help: "Buckets per partition. Change it with rescale.",
		set: integer(-2, 1<<15, func(s *Settings) *int { return &s.Buckets })},
	{Name: "bucket-key", Fixed: true, Help: "Columns that choose a row's bucket; by default the primary key without partition columns."},
	{Name: "write-buffer-size", Default: "256mb", Help: "Memory budget of a writer, a transaction or a scan.",
		set: size(64<<10, func(s *Settings) *int64 { return &s.WriteBufferBytes })},
	{Name: "tablestore.flush-interval", Default: "10s", Help: "Longest time that a logged row waits to reach a snapshot, and so other engines.",
		set: duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.FlushInterval })},
	{Name: Log, Fixed: true, Help: "Where the log is: segments (default on a disk), objects (default on an object store) or kafka://HOST:PORT.",
		set: func(s *Settings, text string) error { s.Log = text; return nil }},
	{Name: "write-only", Default: "false", Only: booleans, Help: "Writers leave compaction and expiry to a separate process.",
		set: func(s *Settings, text string) error { s.WriteOnly = isTrue(text); return nil }},

	{Name: "file.format", Default: "parquet", Only: []string{"parquet"}, stated: true, Help: "Format of data files."},
	{Name: "file.compression", Default: "zstd", Only: []string{"zstd"}, Help: "Codec of data files. Its frames carry the checksums of pages."},
	{Name: "file.compression.zstd-level", Default: "1", Help: "Higher is smaller and slower to write.",
		set: integer(-1<<17, 22, func(s *Settings) *int { return &s.CompressionLevel })},
	{Name: "target-file-size", Default: "128mb", Help: "Size at which a data file ends and the next begins.",
		set: size(1, func(s *Settings) *int64 { return &s.TargetFileBytes })},
	{Name: "partition.legacy-name", Default: "false", Only: booleans, Fixed: true, stated: true, Help: "Name DATE partitions by day number, as Paimon does by default."},
	{Name: "partition.default-name", Default: "__DEFAULT_PARTITION__", Fixed: true, Help: "Directory name for an empty partition value."},

	{Name: profile, Only: []string{"write", "balanced", "read"}, Help: "Sets the next three options together."},
	{Name: "num-sorted-run.compaction-trigger", Default: "5", Help: "Sorted runs in a bucket at which compaction starts (read amplification).",
		set: integer(1, 1<<20, func(s *Settings) *int { return &s.CompactionTrigger })},
	{Name: "compaction.max-size-amplification-percent", Default: "200", Help: "Size of the newer runs, as a percentage of the oldest, at which all are merged (space amplification).",
		set: integer(0, 1<<20, func(s *Settings) *int { return &s.SizeAmplification })},
	{Name: "compaction.size-ratio", Default: "1", Help: "Percentage by which a run may exceed the newer ones and still be merged with them (write amplification).",
		set: integer(0, 1<<20, func(s *Settings) *int { return &s.SizeRatio })},
	{Name: "num-sorted-run.stop-trigger", Help: "Sorted runs past which flushes wait for compaction; by default the trigger plus 3.",
		set: integer(1, 1<<31-1, func(s *Settings) *int { return &s.StopTrigger })},
	{Name: "num-levels", Help: "Levels of the LSM tree; by default the trigger plus 1.",
		set: integer(2, 1<<20, func(s *Settings) *int { return &s.Levels })},
	{Name: "full-compaction.delta-commits", Help: "Compact fully after this many commits. 1 is copy-on-write.",
		set: integer(1, 1<<31-1, func(s *Settings) *int { return &s.FullCompactionCommits })},

	{Name: "snapshot.time-retained", Default: "36h", stated: true, Help: "How long a snapshot, with its files and log, is kept after it is superseded.",
		set: duration(0, func(s *Settings) *time.Duration { return &s.RetainTime })},
	{Name: "snapshot.num-retained.min", Default: "10", Help: "Snapshots kept whatever their age.",
		set: integer(1, 1<<31-1, func(s *Settings) *int { return &s.RetainMin })},
	{Name: "snapshot.num-retained.max", Help: "Snapshots kept at most, whatever their age, unless a consumer needs more.",
		set: integer(1, 1<<31-1, func(s *Settings) *int { return &s.RetainMax })},
	{Name: "consumer.expiration-time", Help: "How long a consumer that has stopped holds back expiry before it is deleted; by default for good.",
		set: duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.ConsumerExpiry })},

	{Name: "changelog-producer", Default: "none", Only: []string{"none"}, Help: "Streams compute before-images themselves, so no changelog files are written."},
	{Name: "streaming-read-overwrite", Default: "false", Only: booleans, Help: "Makes Flink's streaming reads see overwrites, as ours always do."},
}
