package lsm

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
)

// tailSequence orders unflushed rows after all stored ones.
const tailSequence = math.MaxInt64

// A part is a file or a bucket's tail, as one scan or merge sees it.
type part struct {
	file *manifest.File // nil for the tail
	tail *memtable.Run

	age                      int // of its run; 0 is the newest
	rows                     int64
	minKey, maxKey           string
	minSequence, maxSequence int64

	skipped bool     // no row matches the filter, but its keys still hide older rows
	dead    []uint64 // bit set of superseded rows; nil while there are none
}

// A section is a key range that no other section of its bucket overlaps: its
// runs, newest first, each with its parts in key order.
type section [][]*part

// parts lists a bucket's tail and files, newest run first.
func (t *Tree) parts(b Bucket) []*part {
	var parts []*part
	if run := b.Tail; run != nil {
		run.Order()
		if len(run.Ends) > 0 {
			parts = append(parts, &part{
				tail: run, rows: int64(len(run.Ends)),
				minKey: t.tailKey(run, run.Refs[0]), maxKey: t.tailKey(run, run.Refs[len(run.Refs)-1]),
				minSequence: tailSequence, maxSequence: tailSequence,
			})
		}
	}
	for i, run := range b.Runs {
		for _, f := range run.Files {
			parts = append(parts, &part{
				file: f, age: i + 1, rows: f.Rows, minKey: f.MinKey, maxKey: f.MaxKey,
				minSequence: f.MinSequence, maxSequence: f.MaxSequence,
			})
		}
	}
	return parts
}

// sections groups parts whose key ranges chain together, in key order. It reorders parts.
func sections(parts []*part) []section {
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(a.minKey, b.minKey) })
	var all []section
	for len(parts) > 0 {
		n, reach := 1, parts[0].maxKey
		for ; n < len(parts) && parts[n].minKey <= reach; n++ {
			reach = max(reach, parts[n].maxKey)
		}
		all = append(all, byRun(parts[:n]))
		parts = parts[n:]
	}
	return all
}

func byRun(parts []*part) section {
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(a.age, b.age) })
	var s section
	for len(parts) > 0 {
		n := 1
		for n < len(parts) && parts[n].age == parts[0].age {
			n++
		}
		s, parts = append(s, parts[:n:n]), parts[n:]
	}
	return s
}

// alone returns the section's only part, or nil if it has several.
func (s section) alone() *part {
	if len(s) == 1 && len(s[0]) == 1 {
		return s[0][0]
	}
	return nil
}

func countRows(runs ...[]*part) (rows int64) {
	for _, run := range runs {
		for _, p := range run {
			rows += p.rows
		}
	}
	return rows
}

// overlapping returns the parts of a run whose key ranges meet p's.
func overlapping(run []*part, p *part) []*part {
	from := sort.Search(len(run), func(i int) bool { return run[i].maxKey >= p.minKey })
	to := sort.Search(len(run), func(i int) bool { return run[i].minKey > p.maxKey })
	return run[from:max(from, to)]
}

// bySequence reports whether the order of the runs is not enough to tell which
// version of a key is newer. Other engines' writers leave such files.
func (s section) bySequence() bool {
	for i, run := range s {
		for _, p := range run {
			for _, older := range s[i+1:] {
				if slices.ContainsFunc(overlapping(older, p), func(q *part) bool { return q.maxSequence > p.minSequence }) {
					return true
				}
			}
		}
	}
	return false
}

// splits returns the row boundaries at which a part can be read in parallel.
func (t *Tree) splits(ctx context.Context, p *part) ([]int64, error) {
	if p.file == nil {
		var splits []int64
		for row := int64(0); row < p.rows; row += maxBatchRows {
			splits = append(splits, row)
		}
		return append(splits, p.rows), nil
	}
	o, err := t.files.acquire(ctx, p.file)
	if err != nil {
		return nil, err
	}
	defer o.release()
	return o.reader.Splits(), nil
}

// inOrder reads all of a part through open, in as many as width goroutines.
func (t *Tree) inOrder(ctx context.Context, p *part, width int, open func(from, to int64) (source, error)) (source, error) {
	if width <= 1 || p.rows < minPrefetchRows {
		return open(0, p.rows)
	}
	splits, err := t.splits(ctx, p)
	if err != nil {
		return nil, err
	}
	return inSplits(ctx, splits, width, open), nil
}

// readKeyed reads rows [from, to) of a part with their keys encoded.
func (t *Tree) readKeyed(ctx context.Context, p *part, from, to int64, r read) (src source, err error) {
	r.from, r.to = from, to
	if p.file == nil {
		src = t.readTail(ctx, p.tail, r.shape, int(from), int(to), tailSequence)
	} else if src, err = t.readFile(ctx, p.file, r); err != nil {
		return nil, err
	}
	return mapped{keyed(src, r.shape, t.key), func(c *chunk) *chunk {
		c.part = p
		return c
	}}, nil
}

// readAhead prefetches src, which reads run, if that is worth a goroutine.
func (t *Tree) readAhead(ctx context.Context, src source, run []*part, depth int) source {
	if countRows(run) < minPrefetchRows && !t.files.dir.Remote() {
		return src
	}
	return prefetch(ctx, src, depth)
}
