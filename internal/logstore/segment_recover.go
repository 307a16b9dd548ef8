package logstore

import "context"

// recover finds the end of the log for a new owner, makes all before it durable
// and cuts what follows. It returns the last segment, or nil if there is none.
// It changes nothing in a log that it finds damaged.
func (l *segmentLog) recover(ctx context.Context, reached int64) (*segment, int64, error) {
	var marks markReader
	defer marks.close()
	if err := marks.refresh(l.fs, l.dir); err != nil {
		return nil, 0, err
	}
	files, err := l.segments(ctx)
	if err != nil {
		return nil, 0, err
	}
	point, err := trimPoint(ctx, l.store)
	if err != nil {
		return nil, 0, err
	}
	if err := l.checkChain(files, point, marks.mark); err != nil {
		return nil, 0, err
	}
	reached = max(reached, point, marks.end)
	if len(files) == 0 {
		if reached > 0 {
			return nil, 0, l.tooShort(0, reached)
		}
		return nil, 0, nil
	}
	last, err := openSegment(l.fs.Edit, l.dir, files[len(files)-1].base)
	if err != nil {
		return nil, 0, err
	}
	end, err := l.repair(last, point, marks.end, reached)
	if err != nil {
		last.close()
		return nil, 0, err
	}
	return last, end, nil
}

// checkChain fails if the segments leave a gap between the trim point and the mark.
func (l *segmentLog) checkChain(files []segmentFile, point int64, m mark) error {
	covered := point
	for i, f := range files {
		if f.base > covered {
			if i > 0 {
				return corrupt(segmentPath(l.dir, covered), "it is missing, or %s is cut short", numbered(files[i-1].base, segmentSuffix))
			}
			return corrupt(segmentPath(l.dir, covered), "the segment for offset %d is missing", covered)
		}
		covered = max(covered, f.end())
	}
	if m.end > 0 && (len(files) == 0 || files[len(files)-1].base < m.segment) {
		return corrupt(segmentPath(l.dir, m.segment), "the last segment is missing")
	}
	return nil
}

// repair starts at the trim point, so that damage to what has been given up stops no owner.
func (l *segmentLog) repair(s *segment, point, marked, reached int64) (end int64, err error) {
	var last Record
	for end = max(s.base, point); s.holds(end); end = last.Next {
		record, err := s.read(end, s.full) // nobody else writes, so all may be read ahead
		if noRecord(err) && end < reached {
			return 0, s.lost(end, err)
		}
		if noRecord(err) {
			break
		}
		if err != nil {
			return 0, err
		}
		last = record
	}
	s.ahead = nil
	if end < reached {
		return 0, l.tooShort(end, reached)
	}
	if err := s.checkTorn(end); err != nil {
		return 0, err
	}
	if last.Next > marked {
		// If its sync failed, the record is in the cache alone, marked as clean.
		whole := append(s.appendHeader(nil, last.Offset, last.Data), last.Data...)
		if _, err := s.file.WriteAt(whole, s.position(last.Offset)); err != nil {
			return 0, err
		}
	}
	if err := s.file.Truncate(s.position(end)); err != nil {
		return 0, err
	}
	if err := s.file.Sync(); err != nil {
		return 0, err
	}
	return end, l.fs.SyncDir(l.dir)
}
