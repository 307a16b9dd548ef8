package lsm

import (
	"context"
	"errors"
	"slices"

	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/keys"
)

// A k-way merge under the key filter beats a key phase, which reads every key,
// when at most one row in this many passes that filter.
const selectiveKeyRatio = 32

// maxPinnedKeys bounds the keys that are tried on bloom filters. With many
// more, some false positive would keep nearly every file.
const maxPinnedKeys = 256

// plan cuts a bucket into sections, leaving out the files that cannot affect the result.
func (s *scan) plan(ctx context.Context, b Bucket) ([]section, error) {
	var parts []*part
	for _, p := range s.parts(b) {
		keep, err := s.judge(ctx, p)
		if err != nil {
			return nil, err
		}
		if keep {
			parts = append(parts, p)
		}
	}
	all := sections(parts)
	if s.filter == nil {
		return all, nil
	}
	var needed []*part
	for _, sec := range all {
		needed = append(needed, s.needed(sec)...)
	}
	return sections(needed), nil
}

// judge tests a part's statistics. It returns false if none of its keys can
// match, and marks the part as skipped if none of its rows can.
func (s *scan) judge(ctx context.Context, p *part) (bool, error) {
	if p.file == nil {
		return true, nil
	}
	s.stats.add(&s.counts.Files, 1)
	keep, err := s.mayMatch(ctx, p.file, s.keyFilter)
	if err != nil {
		return false, err
	}
	if !keep {
		s.stats.add(&s.counts.FilesSkippedByKey, 1)
		return false, nil
	}
	if keep, err = s.mayHoldPinned(ctx, p); err != nil {
		return false, err
	} else if !keep {
		s.stats.add(&s.counts.FilesSkippedByBloom, 1)
		return false, nil
	}
	matches, err := s.mayMatch(ctx, p.file, s.filter)
	p.skipped = !matches
	return true, err
}

// pinnedKeys returns the only keys that f allows, or nil if it does not pin down a few.
func (t *Tree) pinnedKeys(f *filter.Filter) (pinned []string) {
	tuples, _ := f.Tuples(t.key, maxPinnedKeys)
	types := t.types(t.key)
	for _, tuple := range tuples {
		pinned = append(pinned, string(keys.Append(nil, types, tuple)))
	}
	return pinned
}

// mayHoldPinned asks a file's bloom filters for the pinned keys.
func (s *scan) mayHoldPinned(ctx context.Context, p *part) (bool, error) {
	if s.pinned == nil {
		return true, nil
	}
	o, err := s.files.acquire(ctx, p.file)
	if err != nil {
		return false, err
	}
	defer o.release()
	if !o.reader.HasBloomFilters() {
		return true, nil
	}
	index, err := s.files.index(ctx, p.file)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(s.pinned, func(key string) bool { return key <= p.maxKey && index.MayContain([]byte(key)) }), nil
}

// needed returns the parts of a section that hold matching rows or may hide some.
func (s *scan) needed(sec section) []*part {
	if sec.alone() == nil && !s.fold.LastWins() {
		// Rows that each fail the filter may combine into one that passes.
		return slices.Concat(sec...)
	}
	var needed []*part
	for i, run := range sec {
		for _, p := range run {
			if !p.skipped || hidesRows(sec, i, p) {
				needed = append(needed, p)
			} else {
				s.stats.add(&s.counts.FilesSkippedByValue, 1)
			}
		}
	}
	return needed
}

// hidesRows reports whether p, of the section's given run, may supersede a row of a part that is not skipped.
func hidesRows(sec section, run int, p *part) bool {
	for i, other := range sec {
		if i != run && slices.ContainsFunc(overlapping(other, p), func(q *part) bool {
			return !q.skipped && q.minSequence <= p.maxSequence
		}) {
			return true
		}
	}
	return false
}

var errManyKeys = errors.New("many keys match")

// fewKeysMatch counts the rows that pass the key filter, which page statistics
// make cheap, and gives up as soon as they are too many.
func (s *scan) fewKeysMatch(ctx context.Context, sec section) (bool, error) {
	allowance := countRows(sec...) / selectiveKeyRatio
	files := slices.DeleteFunc(slices.Concat(sec...), func(p *part) bool { return p.file == nil })
	r := read{shape: s.shapeOf(nil), filter: s.keyFilter, counters: &s.stats.reads}
	matches := chain(len(files), func(i int) (source, error) { return s.readFile(ctx, files[i].file, r) })
	err := drain(matches, func(c *chunk) error {
		if allowance -= int64(c.rows()); allowance < 0 {
			return errManyKeys
		}
		return nil
	})
	if errors.Is(err, errManyKeys) {
		return false, nil
	}
	return err == nil, err
}
